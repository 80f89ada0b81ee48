package yamldoc

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// String returns a node that holds text, whatever that looks like.
func String(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// With returns n with value at a path. It copies the maps and lists on the way, and shares all else with n.
// A map that is missing on the way is made. Each item on the way must exist.
func With(n *yaml.Node, at Path, value *yaml.Node) *yaml.Node {
	if len(at) == 0 {
		return value
	}
	n = Unalias(n)
	step, old := at[0], at[0].From(n)
	inner := With(old.Value, at[1:], value)
	if !step.IsItem && (n == nil || n.Kind != yaml.MappingNode) {
		n = &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	}
	out := *n
	out.Content = slices.Clone(n.Content)
	switch own := slices.Index(n.Content, old.Key); {
	case step.IsItem:
		out.Content[step.Index] = inner
	case own >= 0:
		out.Content[own+1] = inner
	default:
		out.Content = append(out.Content, String(step.Key), inner)
	}
	return &out
}
