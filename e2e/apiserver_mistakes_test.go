package e2e_test

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// A mutant is a valid sample with at most one mistake in it.
type mutant struct {
	sample  *unstructured.Unstructured
	mistake string
	// at is where the mistake is. After a misspelt key, it ends in the new key.
	at     yamldoc.Path
	object map[string]any
}

func (m mutant) String() string {
	return fmt.Sprintf("%s %s: %s: %s", m.sample.GetKind(), m.sample.GetName(), m.at, m.mistake)
}

const misspeltKey = "misspelt key"

// mutantsOf returns the sample with each mistake that can be made in it, always in the same order.
func mutantsOf(sample *unstructured.Unstructured) (all []mutant) {
	for at, value := range below(nil, sample.Object) {
		step := at[len(at)-1]
		parentPath := at[:len(at)-1]
		add := func(mistake string, at, changed yamldoc.Path, with any) {
			object := replaced(sample.Object, changed, with).(map[string]any)
			all = append(all, mutant{sample, mistake, at, object})
		}
		for _, wrong := range wrongValues(value) {
			add(fmt.Sprintf("set to %.40s", fmt.Sprintf("%#v", wrong)), at, at, wrong)
		}
		switch parent := lookUp(sample.Object, parentPath).(type) {
		case []any:
			add("repeated", at, parentPath, append(slices.Clone(parent), value))
		case map[string]any:
			without := maps.Clone(parent)
			delete(without, step.Key)
			add("dropped", at, parentPath, without)

			renamed, key := maps.Clone(without), misspell(step.Key)
			renamed[key] = value
			add(misspeltKey, parentPath.Key(key), parentPath, renamed)
		}
	}
	return all
}

// wrongValues returns what may stand for a value by mistake: nothing, another type, a misspelling, or too much.
func wrongValues(value any) []any {
	switch v := value.(type) {
	case string:
		return []any{nil, "", int64(7), true, []any{v}, misspell(v), flipCase(v), v + " !", strings.Repeat("a", 300)}
	case int64:
		return []any{nil, fmt.Sprint(v), 1.5, int64(-1), int64(0), int64(70000), int64(1) << 31}
	case float64:
		return []any{nil, fmt.Sprint(v), -v, v + 1000}
	case bool:
		return []any{nil, fmt.Sprint(v), int64(1), !v}
	case []any:
		return []any{nil, []any{}, v[0]}
	default:
		return []any{nil, map[string]any{}, []any{v}, "text"}
	}
}

// misspell doubles the letter in the middle.
func misspell(word string) string {
	if word == "" {
		return "x"
	}
	middle := len(word) / 2
	return word[:middle+1] + word[middle:]
}

func flipCase(word string) string {
	if lower := strings.ToLower(word); lower != word {
		return lower
	}
	return strings.ToUpper(word)
}

// below yields every value inside another, with its path.
func below(at yamldoc.Path, value any) iter.Seq2[yamldoc.Path, any] {
	var paths []yamldoc.Path
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			paths = append(paths, at.Key(key))
		}
	case []any:
		for i := range v {
			paths = append(paths, at.Item(i))
		}
	}
	return func(yield func(yamldoc.Path, any) bool) {
		for _, path := range paths {
			child := lookUp(value, path[len(at):])
			if !yield(path, child) {
				return
			}
			for deeper, v := range below(path, child) {
				if !yield(deeper, v) {
					return
				}
			}
		}
	}
}

// lookUp returns the value at a path, or nil.
func lookUp(value any, at yamldoc.Path) any {
	for _, step := range at {
		if items, ok := value.([]any); ok && step.IsItem && step.Index < len(items) {
			value = items[step.Index]
			continue
		}
		entries, _ := value.(map[string]any)
		value = entries[step.Key]
	}
	return value
}

// replaced returns a value with another at a path. It copies only what lies on the way.
func replaced(value any, at yamldoc.Path, with any) any {
	if len(at) == 0 {
		return with
	}
	if items, ok := value.([]any); ok {
		items = slices.Clone(items)
		items[at[0].Index] = replaced(items[at[0].Index], at[1:], with)
		return items
	}
	entries := maps.Clone(value.(map[string]any))
	entries[at[0].Key] = replaced(entries[at[0].Key], at[1:], with)
	return entries
}
