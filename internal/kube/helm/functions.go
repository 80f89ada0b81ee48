package helm

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	gotemplate "text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
)

// errStopped ends the templates. The reason is the rendering's failure.
var errStopped = errors.New("stopped")

// functions replaces those of Helm that depend on more than their arguments, or that could take any time or memory.
// The arguments of templates have no type but any.
func (r *rendering) functions() gotemplate.FuncMap {
	functions := gotemplate.FuncMap{}
	for name, f := range pureFunctions() {
		functions[name] = r.bounded(name, reflect.ValueOf(f))
	}
	maps.Copy(functions, gotemplate.FuncMap{
		"lookup": func(_, _, _, _ string) map[string]any {
			r.result.UsesLookup = true
			return map[string]any{}
		},
		"fail": func(message string) (string, error) { return "", r.fail(message) },
		fnRequired: func(fields, message string, value any) (any, error) {
			if value == nil || value == "" {
				return nil, r.lacks(fields, message)
			}
			return value, nil
		},
		fnRandom: r.random,
		fnBegin: func(dot any) string {
			// An included file sees the name of the one that includes it.
			if scope, ok := dot.(common.Values); ok {
				file, _ := scope["Template"].(common.Values)
				r.file, _ = file["Name"].(string)
			}
			return ""
		},
		fnStep: func(steps, bytes int, readsAPIs bool) string {
			if readsAPIs {
				r.noteAllRead()
			}
			r.must(r.spend(max(1, steps), max(0, bytes)))
			return ""
		},
		// A reflect.Value comes back as it was, even if it is absent or has the methods of a pointer.
		fnMeasure: func(v reflect.Value) reflect.Value {
			r.measure(v)
			return v
		},
		fnAsk: onText(func(api string) string {
			r.noteQuestion(api)
			return api
		}),
		fnYAML: onText(func(text string) string {
			r.must(r.spend(1+len(text)/slowCall, len(text)))
			r.must(r.chart.limits.CheckNodes([]byte(text), parsedByTemplate))
			if strings.Contains(text, "&") && strings.Contains(text, "*") {
				r.must(admit([]byte(text), r.chart.limits))
			}
			return text
		}),
		fnTpl: onText(func(text string) string {
			r.must(r.spend(slowCall+strings.Count(text, "{{"), len(text)))
			text, err := instrument(text, false)
			r.must(err)
			return text
		}),
	})
	return functions
}

// onText returns a function that applies f to a string, and leaves any other value for its receiver to refuse.
func onText(f func(string) string) func(reflect.Value) reflect.Value {
	return func(v reflect.Value) reflect.Value {
		if text := concrete(v); text.Kind() == reflect.String {
			return reflect.ValueOf(f(text.String()))
		}
		return v
	}
}

// bounded returns f with its work taken from the budget.
func (r *rendering) bounded(name string, f reflect.Value) any {
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	return reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
		switch name {
		case "get", "hasKey", "set", "unset", "dig", "default", "empty", "coalesce", "ternary", "all", "any", "first", "mustFirst",
			"last", "mustLast", "typeOf", "typeIs", "typeIsLike", "kindOf", "kindIs":
			// These neither look inside a value nor make one.
			r.must(r.spend(1, itemSize))
			return call(args)
		case "list", "tuple", "append", "push", "mustAppend", "mustPush", "prepend", "mustPrepend", "concat", "rest", "mustRest", "initial",
			"mustInitial", "reverse", "mustReverse", "compact", "mustCompact", "pick", "omit", "pluck", "keys", "values",
			"slice", "mustSlice":
			// These look at the first level only.
		case "dict":
			for pair := range slices.Chunk(spread(args), 2) {
				r.measure(pair[0])
			}
		case "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite":
			sides := append(spread(args[1:]), args[0])
			for i, from := range sides {
				for _, into := range sides[i+1:] {
					r.measureMerge(into, from, 0)
				}
			}
		case "deepCopy", "mustDeepCopy":
			// A copy of the capabilities tells nothing about them.
			all := r.result.asked.All
			r.measure(args[0])
			r.result.asked.All = all
		default:
			for _, arg := range args {
				r.measure(arg)
			}
		}
		r.foresee(name, args)
		results := call(args)
		size := lengthOf(results[0])
		if concrete(results[0]).Kind() != reflect.String {
			size *= itemSize
		}
		r.must(r.spend(0, size))
		return results
	}).Interface()
}

// pureFunctions has sprig's functions and the built-in ones that make text, with no clock, time zone or map order.
var pureFunctions = sync.OnceValue(func() gotemplate.FuncMap {
	functions := sprig.TxtFuncMap()
	// Helm removes or replaces these.
	for _, name := range []string{"env", "expandenv", "getHostByName", "fail", "toJson", "mustToJson", "fromJson"} {
		delete(functions, name)
	}
	format := func(layout string, date any) string { return timeOf(date).Format(layout) }
	round := functions["durationRound"].(func(any) string)
	maps.Copy(functions, gotemplate.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": gotemplate.HTMLEscaper, "js": gotemplate.JSEscaper, "urlquery": gotemplate.URLQueryEscaper,
		"osBase": path.Base, "osClean": path.Clean, "osDir": path.Dir, "osExt": path.Ext, "osIsAbs": path.IsAbs,

		"now":            now,
		"date":           format,
		"dateInZone":     func(layout string, date any, _ string) string { return format(layout, date) },
		"htmlDate":       func(date any) string { return format(time.DateOnly, date) },
		"htmlDateInZone": func(date any, _ string) string { return format(time.DateOnly, date) },
		"ago":            func(date any) string { return now().Sub(timeOf(date)).Round(time.Second).String() },
		"mustToDate":     func(layout, text string) (time.Time, error) { return time.ParseInLocation(layout, text, time.UTC) },
		"toDate": func(layout, text string) time.Time {
			t, _ := time.ParseInLocation(layout, text, time.UTC)
			return t
		},
		"durationRound": func(duration any) string {
			if t, ok := duration.(time.Time); ok {
				return round(int64(now().Sub(t)))
			}
			return round(duration)
		},

		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	})
	functions["date_in_zone"] = functions["dateInZone"]
	return functions
})

// now is the time of every render.
func now() time.Time { return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC) }

// timeOf reads a date as sprig does. Every zone is UTC, since the rules of the others are files of the host.
func timeOf(date any) time.Time {
	switch d := date.(type) {
	case time.Time:
		return d.UTC()
	case int, int32, int64:
		return time.Unix(reflect.ValueOf(d).Int(), 0).UTC()
	}
	return now()
}
