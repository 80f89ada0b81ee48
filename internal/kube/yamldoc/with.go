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

// Replace returns n with other nodes in place of some below it. Like With it shares all else, but it takes one pass for any number.
func Replace(n *yaml.Node, by map[*yaml.Node]*yaml.Node) *yaml.Node {
	if len(by) == 0 {
		return n
	}
	written := n
	if n = Unalias(n); by[n] != nil {
		return by[n]
	}
	var content []*yaml.Node
	for i, child := range n.Content {
		if other := Replace(child, by); other != child {
			if content == nil {
				content = slices.Clone(n.Content)
			}
			content[i] = other
		}
	}
	if content == nil {
		return written
	}
	out := *n
	out.Content = content
	return &out
}
