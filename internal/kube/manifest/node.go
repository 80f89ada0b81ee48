package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// The functions here take a nil node as an absent one. Only Unalias follows an alias.

// Unalias returns the node that n stands for, which is n unless it is an alias.
func Unalias(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Field follows keys, in their exact spelling, down from n. It returns nil where one is missing.
func Field(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		_, n = entry(n, key)
	}
	return n
}

// Scalar returns the text of n, or "" when it is null or no scalar.
func Scalar(n *yaml.Node) string {
	if n == nil || n.Kind != yaml.ScalarNode || n.ShortTag() == "!!null" {
		return ""
	}
	return n.Value
}

// Items returns those of the list n. Appending to the result leaves n alone.
func Items(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	return slices.Clip(n.Content)
}

// KeyLine returns the line of the shallowest key of that name, or 0.
func KeyLine(root *yaml.Node, name string) int {
	for queue := []*yaml.Node{root}; root != nil && len(queue) > 0; queue = queue[1:] {
		if key, _ := entry(queue[0], name); key != nil {
			return key.Line
		}
		queue = append(queue, queue[0].Content...)
	}
	return 0
}

// IsEmpty reports whether a document holds nothing, or null.
func IsEmpty(doc *yaml.Node) bool {
	return len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null"
}

func entry(n *yaml.Node, name string) (key, value *yaml.Node) {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}
