package yamldoc

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Expand returns a deep copy of n without anchors, aliases or merge keys.
func Expand(n *yaml.Node) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		out, err := Expand(n.Alias)
		if err == nil {
			out.HeadComment, out.LineComment, out.FootComment = n.HeadComment, n.LineComment, n.FootComment
		}
		return out, err
	}
	out := *n
	out.Anchor, out.Content = "", make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		var err error
		if out.Content[i], err = Expand(child); err != nil {
			return nil, err
		}
	}
	if out.Kind == yaml.MappingNode {
		return &out, inlineMergeKeys(&out)
	}
	return &out, nil
}

// inlineMergeKeys replaces each << of a map by the entries that it brings. The
// map's own keys win, and then the earlier of the merged maps.
func inlineMergeKeys(m *yaml.Node) error {
	taken := keyIndex(m)
	var content []*yaml.Node
	for pair := range slices.Chunk(m.Content, 2) {
		if pair[0].ShortTag() != "!!merge" {
			content = append(content, pair...)
			continue
		}
		merged := pair[1:]
		if pair[1].Kind == yaml.SequenceNode {
			merged = pair[1].Content
		}
		for _, from := range merged {
			if from.Kind != yaml.MappingNode {
				return fmt.Errorf("line %d: << takes a map or a list of maps", pair[0].Line)
			}
			for entry := range slices.Chunk(from.Content, 2) {
				if _, ok := taken[entry[0].Value]; !ok {
					taken[entry[0].Value] = len(content)
					content = append(content, entry...)
				}
			}
		}
	}
	m.Content = content
	return nil
}

// keyIndex maps the text of each key of m to its index in m.Content. Text is
// enough: Kubernetes and Helm read 80 and "80" as one key.
func keyIndex(m *yaml.Node) map[string]int {
	index := make(map[string]int, len(m.Content)/2)
	for i := 0; i < len(m.Content); i += 2 {
		index[m.Content[i].Value] = i
	}
	return index
}
