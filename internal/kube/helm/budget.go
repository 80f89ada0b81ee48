package helm

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/fluxpack/fluxpack/internal/memo"
)

// The bounds of one render. They count work and not time, so that a chart passes or fails on every machine alike.
const (
	// maxSteps counts passes through loops and templates, and calls of functions.
	maxSteps = 2_000_000
	// maxValue is the bytes of one value, and of the release's manifest.
	maxValue = 32 << 20
	// maxBytes is the sum of all that templates make or go through.
	maxBytes = 256 << 20
	// maxFrames is some hundred nested includes. Helm takes very long to word an error from deeper down.
	maxFrames = 6000
	// maxBlockDepth is for the blocks of one template, and for the maps and lists of one value.
	maxBlockDepth = 1000

	// itemSize is what an item of a list or a map counts as, beside its content.
	itemSize = 16
	// slowCall is the steps of a call that copies all templates or makes a key.
	slowCall = 200
)

var (
	errTooLong  = errors.New("the templates loop for too long")
	errTooLarge = errors.New("the templates make too much text or data")
	errTooDeep  = errors.New("the templates nest too deeply, or a template or a value contains itself")
)

const parsedByTemplate = "the text that a template parses"

// budget is what a render has spent.
type budget struct {
	steps, bytes, calls int
}

// spend returns an error if the templates must stop.
func (r *rendering) spend(steps, bytes int) error {
	const callsPerLook = 128
	b := &r.spent
	if bytes > maxValue {
		return errTooLarge
	}
	b.steps, b.bytes, b.calls = b.steps+min(steps, maxSteps+1), b.bytes+bytes, b.calls+1
	switch {
	case b.steps > maxSteps:
		return errTooLong
	case b.bytes > maxBytes:
		return errTooLarge
	case b.calls%callsPerLook != 0:
		return nil
	case runtime.Callers(maxFrames, make([]uintptr, 1)) > 0:
		// Go cannot recover from a stack that overflows.
		return errTooDeep
	}
	return r.ctx.Err()
}

// must stops the templates for the error of a limit. text/template turns a function's panic into an error.
func (r *rendering) must(err error) {
	if err != nil {
		r.failure = new(refusal(err, ""))
		panic(errStopped)
	}
}

// measure spends what it takes to print or to copy a value. A value that is in it twice counts twice.
func (r *rendering) measure(v reflect.Value) {
	size, items := 0, 0
	var visit func(v reflect.Value, depth int)
	visit = func(v reflect.Value, depth int) {
		size, items = size+itemSize+2*depth, items+1
		if depth > maxBlockDepth {
			r.must(errTooDeep)
		}
		if size > maxValue {
			r.must(errTooLarge)
		}
		switch v = concrete(v); v.Kind() {
		case reflect.String:
			size += v.Len()
		case reflect.Map:
			for entries := v.MapRange(); entries.Next(); {
				size += lengthOf(entries.Key())
				visit(entries.Value(), depth+1)
			}
		case reflect.Slice:
			if v.Type().Elem().Kind() == reflect.Uint8 {
				size += v.Len()
				break
			}
			for i := range v.Len() {
				visit(v.Index(i), depth+1)
			}
		case reflect.Pointer, reflect.Struct:
			if t := v.Type(); t == reflect.TypeFor[*common.Capabilities]() || t == reflect.TypeFor[common.Capabilities]() {
				r.noteAllRead()
			}
		}
	}
	visit(v, 0)
	const itemsPerStep = 8
	r.must(r.spend(items/itemsPerStep, size))
}

// measureMerge spends the steps of a merge, which goes down only where both sides have a map.
func (r *rendering) measureMerge(into, from reflect.Value, depth int) {
	into, from = concrete(into), concrete(from)
	if into.Kind() != reflect.Map || from.Kind() != reflect.Map || into.Type().Key() != from.Type().Key() {
		return
	}
	if depth > maxBlockDepth {
		r.must(errTooDeep)
	}
	r.must(r.spend(1+from.Len()/itemSize, from.Len()*itemSize))
	for entries := from.MapRange(); entries.Next(); {
		r.measureMerge(into.MapIndex(entries.Key()), entries.Value(), depth+1)
	}
}

func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}

// lengthOf returns that of a string, a list or a map, and 0 for any other value.
func lengthOf(v reflect.Value) int {
	switch v = concrete(v); v.Kind() {
	case reflect.String, reflect.Slice, reflect.Map:
		return v.Len()
	}
	return 0
}

// foresee spends, before it is called, what a function takes whose result or work can far exceed its arguments.
// Floats keep the products from overflowing.
func (r *rendering) foresee(name string, args []reflect.Value) {
	number := func(i int) float64 { return float64(args[i].Int()) }
	length := func(i int) float64 { return float64(lengthOf(args[i])) }
	count := func(i int, part string) float64 { return float64(strings.Count(args[i].String(), part)) }
	var steps, bytes float64
	switch name {
	case "until":
		bytes = math.Abs(number(0)) * itemSize
	case "untilStep":
		bytes = sequenceSize(number(0), number(1), number(2))
	case "seq":
		if args = spread(args); len(args) == 3 {
			bytes = sequenceSize(number(0), number(2), number(1))
		} else if len(args) == 2 {
			bytes = sequenceSize(number(0), number(1), 1)
		} else if len(args) == 1 {
			bytes = sequenceSize(1, number(0), 1)
		}
	case "repeat":
		bytes = number(0) * length(1)
	case "indent", "nindent":
		bytes = number(0) * (1 + count(1, "\n"))
	case "replace":
		bytes = count(2, args[0].String()) * length(1)
	case "regexReplaceAll", "mustRegexReplaceAll", "regexReplaceAllLiteral", "mustRegexReplaceAllLiteral":
		bytes = count(2, "$") * length(1)
		if expr, err := regexp.Compile(args[0].String()); err == nil {
			bytes += float64(len(expr.FindAllStringIndex(args[1].String(), maxValue/itemSize))) * max(length(2), itemSize)
		}
	case "wrapWith":
		bytes = length(2) / max(1, number(0)/2) * length(1)
	case "join":
		bytes = length(0) * length(1)
	case "split", "splitList":
		bytes = count(1, args[0].String()) * itemSize
	case "splitn":
		bytes = count(2, args[0].String()) * itemSize
	case "concat":
		for _, list := range spread(args) {
			bytes += float64(lengthOf(list)) * itemSize
		}
	case "uniq", "mustUniq":
		steps = length(0) * length(0) / itemSize
	case "without", "mustWithout":
		steps = length(0) * length(1) / itemSize
	case "derivePassword":
		steps = maxSteps / 100
	case "mustFromJson":
		r.must(r.chart.limits.CheckNodes([]byte(args[0].String()), parsedByTemplate))
	case "printf":
		bytes = formatSize(args[0].String(), spread(args[1:]))
	}
	r.must(r.spend(1+int(min(steps, maxSteps)), int(max(0, min(bytes, maxValue+1)))))
}

func sequenceSize(start, stop, step float64) float64 {
	const overflows = 1 << 62
	if math.Abs(stop)+math.Abs(step) >= overflows || math.Abs(start) >= overflows {
		return math.Inf(1)
	}
	return math.Abs(stop-start) / max(1, math.Abs(step)) * itemSize
}

var formatFlags = memo.Regexp(`%[^%a-zA-Z]+`)

// formatSize bounds what widths, and verbs that use an argument again, add to a text.
func formatSize(format string, args []reflect.Value) float64 {
	const widest = 1e6 // fmt's own limit
	size, all := 0.0, -1
	for _, flags := range formatFlags().FindAllString(format, -1) {
		size += widest * float64(strings.Count(flags, "*"))
		for digits := range strings.FieldsFuncSeq(flags, func(c rune) bool { return c < '0' || c > '9' }) {
			width, _ := strconv.ParseFloat(digits, 64)
			size += min(width, widest*10)
		}
		if strings.Contains(flags, "[") {
			if all < 0 {
				all = 0
				for _, arg := range args {
					all = max(all, len(fmt.Sprint(arg)))
				}
			}
			size += float64(all)
		}
	}
	return size
}

// spread returns the items of the one argument that a variadic function gets.
func spread(args []reflect.Value) []reflect.Value {
	items := make([]reflect.Value, args[0].Len())
	for i := range items {
		items[i] = args[0].Index(i)
	}
	return items
}
