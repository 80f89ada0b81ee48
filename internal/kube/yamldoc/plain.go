package yamldoc

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// IsPlain reports whether n is sure to convert to JSON as it stands, which is far
// cheaper to see than to try. It errs towards no: n must have no anchor, alias or comment,
// only distinct strings for keys, and only lines of ASCII, integers, booleans and nulls for values.
func IsPlain(n *yaml.Node) bool {
	if n.Anchor+n.HeadComment+n.LineComment+n.FootComment != "" || n.Style&yaml.TaggedStyle != 0 {
		return false
	}
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.ScalarNode && tag == "!!str":
		return n.Value != "<<" && !strings.ContainsFunc(n.Value, func(r rune) bool { return r < ' ' || r > '~' })
	case n.Kind == yaml.ScalarNode:
		// kustomize can leave a tag on a value that it has replaced.
		untagged := yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}
		return (tag == "!!int" || tag == "!!bool" || tag == "!!null") && tag == untagged.ShortTag()
	case n.Kind == yaml.MappingNode && tag == "!!map" && hasPlainKeys(n), n.Kind == yaml.SequenceNode && tag == "!!seq":
		return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !IsPlain(child) })
	}
	return false
}

func hasPlainKeys(m *yaml.Node) bool {
	seen := map[string]bool{}
	for i := 0; i < len(m.Content); i += 2 {
		key := m.Content[i]
		if key.ShortTag() != "!!str" || seen[key.Value] {
			return false
		}
		seen[key.Value] = true
	}
	return true
}
