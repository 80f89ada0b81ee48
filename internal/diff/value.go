package diff

import (
	"iter"
	"slices"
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
	v, ok := valueOf(object)
	if !ok {
		text, _ := yaml.Marshal(object) // kustomize has written it once already
		return masked{string(text)}
	}
	return v
}

// documents returns the YAML documents of a file, as far as it parses and is
// within the limits. That is no error: a file that no build reads need be neither.
func documents(data []byte, parser *yamldoc.Parser) (docs []any, whole bool) {
	file := parser.Parse(data)
	for _, doc := range file.Roots() {
		v, ok := valueOf(doc)
		if !ok {
			return docs, false
		}
		if v != nil {
			docs = append(docs, v)
		}
	}
	return docs, file.Err() == nil
}

// valueOf is Node.Decode with every map a map[string]any, as in JSON. The library compares each key of a map with all
// others, so it gets only the scalars.
func valueOf(n *yaml.Node) (v any, ok bool) {
	switch n = yamldoc.Unalias(n); n.Kind {
	case yaml.MappingNode:
		return mapOf(n)
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			if items[i], ok = valueOf(item); !ok {
				return nil, false
			}
		}
		return items, true
	default:
		if n.Tag == "!!str" {
			return n.Value, true
		}
		var scalar any
		err := n.Decode(&scalar)
		return scalar, err == nil
	}
}

// mapOf fails for a key that is repeated, or that is no scalar.
func mapOf(n *yaml.Node) (_ any, ok bool) {
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value == "<<" && pair[0].ShortTag() == "!!merge" {
			expanded, err := yamldoc.Expand(n)
			if err != nil {
				return nil, false
			}
			n = expanded
			break
		}
	}
	m := make(map[string]any, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key := yamldoc.Unalias(pair[0])
		name := decodedKey(key)
		if _, repeated := m[name]; repeated || key.Kind != yaml.ScalarNode {
			return nil, false
		}
		if m[name], ok = valueOf(pair[1]); !ok {
			return nil, false
		}
	}
	return m, true
}

func encode(v any) string {
	text, err := yamldoc.Encode(v)
	if err != nil {
		return "(cannot be written as YAML)"
	}
	return strings.TrimSuffix(string(text), "\n")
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
