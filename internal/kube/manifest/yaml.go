package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

// documents parses data into its document nodes, leaving out empty ones. Aliases
// and merge keys are written out, so that no node is shared.
func documents(data []byte, limits limit.Limits) ([]*yaml.Node, error) {
	// The parser adds a blank line after each comment that ends in CRLF.
	data, err := Text(data)
	if err != nil {
		return nil, err
	}
	docs, line, err := limits.Documents(data)
	switch {
	case limit.IsSyntax(err):
		return nil, explainSyntax(data, err)
	case line > 0:
		return nil, fmt.Errorf("line %d: %w", line, err)
	case err != nil:
		return nil, err
	}
	docs = slices.DeleteFunc(docs, IsEmpty)
	for i, doc := range docs {
		if docs[i], err = expand(doc); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

func explainSyntax(data []byte, err error) error {
	// The parser quotes the alias, which may be a password that starts with a star.
	if strings.Contains(err.Error(), "unknown anchor") {
		return errors.New("invalid YAML: a value starts with * but names no anchor")
	}
	if slip := FindSlip(data); slip != nil {
		return fmt.Errorf("invalid YAML: %w", slip)
	}
	return fmt.Errorf("invalid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
}

// expand returns a deep copy of n without anchors, aliases or merge keys.
func expand(n *yaml.Node) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		out, err := expand(n.Alias)
		if err == nil {
			out.HeadComment, out.LineComment, out.FootComment = n.HeadComment, n.LineComment, n.FootComment
		}
		return out, err
	}
	out := *n
	out.Anchor, out.Content = "", make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		var err error
		if out.Content[i], err = expand(child); err != nil {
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

// find returns the nodes that steps lead to from n. A step is a key, in any
// letter case as for kustomize, or "[]" for each item of a list.
func find(n *yaml.Node, steps ...string) []*yaml.Node {
	if len(steps) == 0 {
		return []*yaml.Node{n}
	}
	var found []*yaml.Node
	for i, child := range n.Content {
		isItem := n.Kind == yaml.SequenceNode && steps[0] == "[]"
		isValue := n.Kind == yaml.MappingNode && i%2 == 1 && strings.EqualFold(n.Content[i-1].Value, steps[0])
		if isItem || isValue {
			found = append(found, find(child, steps[1:]...)...)
		}
	}
	return found
}
