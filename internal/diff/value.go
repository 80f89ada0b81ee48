package diff

import (
	"fmt"
	"iter"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

const maskedText = "(masked)"

// masked is a value that can be compared, but not printed.
type masked struct{ value any }

// MarshalYAML implements yaml.Marshaler.
func (masked) MarshalYAML() (any, error) { return maskedText, nil }

func isMasked(v any) bool {
	_, ok := v.(masked)
	return ok
}

// decode returns an object as maps, lists and scalars. What cannot be decoded
// cannot be searched for secrets, so it is masked whole.
func decode(object *yaml.Node) any {
	var v any
	if err := object.Decode(&v); err != nil {
		text, _ := yaml.Marshal(object) // kustomize has written it once already
		return masked{string(text)}
	}
	return stringKeys(v)
}

// documents returns the YAML documents of a file, as far as it parses and is
// within the limits. That is no error: a file that no build reads need be neither.
func documents(data []byte, parser *yamldoc.Parser) (docs []any, whole bool) {
	file := parser.Parse(data)
	for _, doc := range file.Roots() {
		var v any
		if doc.Decode(&v) != nil {
			return docs, false
		}
		if v != nil {
			docs = append(docs, stringKeys(v))
		}
	}
	return docs, file.Err() == nil
}

// stringKeys makes every map in v a map[string]any, as JSON would.
func stringKeys(v any) any {
	switch v := v.(type) {
	case map[any]any:
		m := make(map[string]any, len(v))
		for key, item := range v {
			m[fmt.Sprint(key)] = stringKeys(item)
		}
		return m
	case map[string]any:
		for key, item := range v {
			v[key] = stringKeys(item)
		}
	case []any:
		for i, item := range v {
			v[i] = stringKeys(item)
		}
	}
	return v
}

func encode(v any) string {
	var out strings.Builder
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if enc.Encode(v) != nil || enc.Close() != nil {
		return "(cannot be written as YAML)"
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// hunks returns a unified diff without the two lines that name the files.
func hunks(before, after string) string {
	return strings.TrimPrefix(udiff.Unified("a", "b", before, after), "--- a\n+++ b\n")
}

func prefixed(prefix, text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			if !yield(prefix + strings.TrimSuffix(line, "\n")) {
				return
			}
		}
	}
}

func joinLines(lines []string) string { return strings.Join(lines, "\n") + "\n" }
