package diff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// absent stands for the side that lacks a key or an item. nil is YAML's null.
type absent struct{}

// fields returns the differences between two values that have been masked.
func fields(at string, before, after any) []report.Field {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	f := report.Field{Path: cmp.Or(at, "."), Action: report.ActionChanged}
	_, added := before.(absent)
	_, removed := after.(absent)
	switch {
	case added:
		f.Action = report.ActionAdded
	case removed:
		f.Action = report.ActionRemoved
	}
	mapA, mapB, areMaps := both[map[string]any](before, after)
	listA, listB, areLists := both[[]any](before, after)
	textA, textB, areText := both[string](before, after)
	switch {
	// What is secret on one side is so on the other: it may just have been encrypted.
	case isMasked(before) || isMasked(after):
		f.Masked = true
	case f.Action == report.ActionChanged && (isRedacted(before) || isRedacted(after)):
		f = redactedField(f, before, after)
	case areMaps:
		return mapFields(at, mapA, mapB)
	case areLists:
		return listFields(at, listA, listB)
	case areText && strings.Contains(textA+textB, "\n"):
		f.Diff = hunks(textA, textB)
	case added:
		f.After = encode(after)
	case removed:
		f.Before = encode(before)
	default:
		f.Before, f.After = encode(before), encode(after)
	}
	return []report.Field{f}
}

func both[T any](a, b any) (T, T, bool) {
	x, okA := a.(T)
	y, okB := b.(T)
	return x, y, okA && okB
}

var plainKey = memo.Regexp(`^[\w-]+$`)

func mapFields(at string, before, after map[string]any) []report.Field {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	var out []report.Field
	for _, key := range slices.Compact(keys) {
		step := strings.TrimPrefix(at+"."+key, ".")
		if !plainKey().MatchString(key) {
			step = fmt.Sprintf("%s[%q]", at, key)
		}
		out = append(out, fields(step, lookup(before, key), lookup(after, key))...)
	}
	return out
}

func lookup(m map[string]any, key string) any {
	if v, ok := m[key]; ok {
		return v
	}
	return absent{}
}

func listFields(at string, before, after []any) []report.Field {
	namesA, itemsA, namedA := byName(before)
	namesB, itemsB, namedB := byName(after)
	var out []report.Field
	switch {
	case namedA && namedB:
		var keptA, keptB []string
		for _, name := range namesA {
			if itemsB[name] != nil {
				keptA = append(keptA, name)
			}
			out = append(out, fields(at+"[name="+name+"]", itemsA[name], lookup(itemsB, name))...)
		}
		for _, name := range namesB {
			if itemsA[name] != nil {
				keptB = append(keptB, name)
				continue
			}
			out = append(out, fields(at+"[name="+name+"]", absent{}, itemsB[name])...)
		}
		// Order decides how init containers run and how variables expand.
		if !slices.Equal(keptA, keptB) {
			out = append(out, report.Field{Path: at + "[*].name", Action: report.ActionChanged, Diff: hunks(joinLines(keptA), joinLines(keptB))})
		}
	case len(before) == len(after):
		for i := range before {
			out = append(out, fields(fmt.Sprintf("%s[%d]", at, i), before[i], after[i])...)
		}
	default:
		out = append(out, report.Field{Path: at, Action: report.ActionChanged, Diff: hunks(encode(before)+"\n", encode(after)+"\n")})
	}
	return out
}

// byName indexes a list, if each of its items has a name of its own.
func byName(list []any) (names []string, items map[string]any, ok bool) {
	items = map[string]any{}
	for _, item := range list {
		m, _ := item.(map[string]any)
		name, _ := m["name"].(string)
		if name == "" || items[name] != nil {
			return nil, nil, false
		}
		names, items[name] = append(names, name), item
	}
	return names, items, true
}
