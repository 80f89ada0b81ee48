package yamldoc

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Values is a YAML map that can be merged, as Helm merges values files.
type Values struct {
	doc *yaml.Node // nil for a file with nothing but comments
}

// ParseValues accepts one YAML document that is a map, or none. It refuses a
// SOPS file, whose MAC would not survive a merge.
func (p *Parser) ParseValues(data []byte) (*Values, error) {
	file := p.Parse(data)
	docs, err := file.Documents, file.Err()
	switch {
	case err != nil:
		return nil, err
	case len(docs) == 0:
		return &Values{}, nil
	case len(docs) > 1:
		return nil, fmt.Errorf("it holds %d YAML documents", len(docs))
	}
	doc, err := Expand(docs[0].Node)
	if err != nil {
		return nil, err
	}
	root := doc.Content[0]
	switch {
	case root.Kind != yaml.MappingNode:
		return nil, errors.New("it is not a YAML map")
	case FieldFold(root, "sops", "mac") != nil:
		return nil, errors.New("it is encrypted with SOPS")
	}
	return &Values{doc: doc}, checkKeys(root)
}

// checkKeys refuses the keys for which a merge would have to guess.
func checkKeys(m *yaml.Node) error {
	if m.Kind != yaml.MappingNode {
		return nil
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(m.Content, 2) {
		switch key := pair[0]; {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key is a map or a list", key.Line)
		case seen[key.Value]:
			return fmt.Errorf("line %d: the key %q is repeated", key.Line, key.Value)
		}
		seen[pair[0].Value] = true
		if err := checkKeys(pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// Merge lays over on top of base and returns the YAML text. Maps merge; any
// other value, null included, replaces. Order, comments and the spelling of
// scalars are kept. Aliases are written out, so that a change to an anchored
// value does not reach them. Merge uses up both arguments.
func Merge(base, over *Values) ([]byte, error) {
	doc := base.doc
	switch {
	case doc == nil && over.doc == nil:
		return []byte("{}\n"), nil
	case doc == nil:
		doc = over.doc
	case over.doc != nil:
		mergeComments(doc, over.doc)
		mergeMaps(doc.Content[0], over.doc.Content[0])
	}
	if text, err := encodeExactly(doc); err == nil {
		return text, nil
	}
	simplify(doc)
	return encodeExactly(doc)
}

func mergeMaps(base, over *yaml.Node) {
	if over.Style&yaml.FlowStyle == 0 {
		base.Style &^= yaml.FlowStyle
	}
	index := keyIndex(base)
	for pair := range slices.Chunk(over.Content, 2) {
		i, exists := index[pair[0].Value]
		if !exists {
			base.Content = append(base.Content, pair...)
			continue
		}
		key, value := base.Content[i], base.Content[i+1]
		mergeComments(key, pair[0])
		if value.Kind != yaml.MappingNode || pair[1].Kind != yaml.MappingNode {
			if pair[1].Kind == yaml.ScalarNode {
				mergeComments(value, pair[1])
				pair[1].LineComment = value.LineComment
			}
			base.Content[i+1] = pair[1]
			continue
		}
		mergeMaps(value, pair[1])
		if value.Style&yaml.FlowStyle == 0 && key.LineComment == "" {
			// A block map has no line of its own for the comment that followed `{}`.
			key.LineComment, value.LineComment = value.LineComment, ""
		}
	}
}

func mergeComments(base, over *yaml.Node) {
	join := func(earlier *string, later, separator string) {
		if *earlier == "" {
			*earlier = later
		} else if later != "" && later != *earlier {
			*earlier += separator + later
		}
	}
	join(&base.HeadComment, over.HeadComment, "\n")
	join(&base.LineComment, over.LineComment, " ")
	join(&base.FootComment, over.FootComment, "\n")
}

// encodeExactly proves its output by parsing it again, because the YAML library alters
// some block scalars, and empty values in flow maps, as it writes them.
func encodeExactly(doc *yaml.Node) ([]byte, error) {
	text, err := Encode(doc)
	if err != nil {
		return nil, err
	}
	var parsed yaml.Node
	if err := yaml.Unmarshal(text, &parsed); err != nil || !sameValue(doc, &parsed) {
		return nil, errors.New("the merged values cannot be written as YAML without changing one")
	}
	return text, nil
}

func sameValue(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.ShortTag() == b.ShortTag() && a.Value == b.Value &&
		slices.EqualFunc(a.Content, b.Content, sameValue)
}

// simplify gives up the styles that encodeExactly may fail on.
func simplify(n *yaml.Node) {
	n.Style &^= yaml.FlowStyle
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		n.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		simplify(child)
	}
}
