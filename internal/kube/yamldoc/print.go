package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Encode returns a node or a Go value as one YAML document, with the indentation of all that fluxpack writes.
// The styles of nodes are the caller's.
func Encode(v any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(v), encoder.Close()); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

// Print returns the value of n as JSON and as YAML, with its keys in their order. The YAML is in block style and has no
// comment or anchor, and readers of YAML 1.1 and 1.2 both take it for the JSON's value.
func Print(n *yaml.Node) (asJSON []byte, asYAML string, err error) {
	p := printer{}
	normal := p.print(n)
	if p.err != nil {
		return nil, "", p.err
	}
	text, err := Encode(normal)
	if err != nil {
		return nil, "", err
	}
	return p.json, string(text), nil
}

// JSON returns what Print does as JSON, and spares the work of the YAML.
func JSON(n *yaml.Node) ([]byte, error) {
	p := printer{}
	p.print(n)
	return p.json, p.err
}

type printer struct {
	json []byte
	err  error
}

// print appends the JSON of n, and returns n in normal form.
func (p *printer) print(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: Unalias(n).Kind}
	switch out.Kind {
	case yaml.MappingNode:
		p.json = append(p.json, '{')
		for i, e := range Entries(n) {
			p.separate(i)
			key := p.scalar(String(e.Key.Value))
			p.json = append(p.json, ':')
			out.Content = append(out.Content, key, p.print(e.Value))
		}
		p.json = append(p.json, '}')
	case yaml.SequenceNode:
		p.json = append(p.json, '[')
		for i, item := range Items(n) {
			p.separate(i)
			out.Content = append(out.Content, p.print(item))
		}
		p.json = append(p.json, ']')
	default:
		return p.scalar(Unalias(n))
	}
	return out
}

func (p *printer) separate(index int) {
	if index > 0 {
		p.json = append(p.json, ',')
	}
}

// needsQuotesRE finds the strings that the encoder would leave bare though YAML 1.1 reads them as something else, and
// those that it cannot write as a literal block.
var needsQuotesRE = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?)$|^\s`)

func (p *printer) scalar(n *yaml.Node) *yaml.Node {
	var value any
	err := n.Decode(&value)
	var data []byte
	if err == nil {
		data, err = json.Marshal(value)
	}
	p.json = append(p.json, data...)
	if err != nil {
		p.err = err
		return n
	}
	var text string
	if data[0] != '"' || json.Unmarshal(data, &text) != nil {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(data)}
	}
	out := String(text)
	if needsQuotesRE.MatchString(text) {
		out.Style = yaml.DoubleQuotedStyle
	}
	return out
}

// InOrderOf returns n with the keys of each map in the order that they have in model, and then the others.
func InOrderOf(model, n *yaml.Node) *yaml.Node {
	model, n = Unalias(model), Unalias(n)
	if model == nil || model == n || model.Kind != n.Kind || n.Kind == yaml.ScalarNode {
		return n
	}
	out := *n
	out.Content = nil
	for i, item := range Items(n) {
		out.Content = append(out.Content, InOrderOf(Step{Index: i, IsItem: true}.From(model).Value, item))
	}
	// Ranks are negative, so a key that model lacks comes last.
	known, rank := Entries(model), map[string]int{}
	for i, e := range known {
		rank[e.Key.Value] = i - len(known)
	}
	entries := Entries(n)
	slices.SortStableFunc(entries, func(a, b Entry) int { return rank[a.Key.Value] - rank[b.Key.Value] })
	for _, e := range entries {
		if at := rank[e.Key.Value]; at < 0 {
			e.Value = InOrderOf(known[at+len(known)].Value, e.Value)
		}
		out.Content = append(out.Content, e.Key, e.Value)
	}
	return &out
}
