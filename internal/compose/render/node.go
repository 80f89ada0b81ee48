package render

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Objects are built as nodes and never from text, so that no value can become YAML syntax.

// field is one entry of a mapping. One with no value is left out.
type field struct {
	key   string
	value *yaml.Node
}

func mapping(fields ...field) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	for _, f := range fields {
		if f.value != nil {
			n.Content = append(n.Content, text(f.key), f.value)
		}
	}
	if len(n.Content) == 0 {
		return nil
	}
	return n
}

// text returns nil for "".
func text(s string) *yaml.Node {
	if s == "" {
		return nil
	}
	return yamldoc.String(s)
}

// sequence returns nil for no items.
func sequence(items ...*yaml.Node) *yaml.Node {
	if len(items) == 0 {
		return nil
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Content: items}
}

// flag returns nil for false.
func flag(set bool) *yaml.Node {
	if !set {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(set)}
}

func named(name string) *yaml.Node { return mapping(field{"name", text(name)}) }

func object(apiVersion, kind, namespace, name string, body ...field) *yaml.Node {
	return mapping(append([]field{
		{"apiVersion", text(apiVersion)},
		{"kind", text(kind)},
		{"metadata", mapping(field{"name", text(name)}, field{"namespace", text(namespace)})},
	}, body...)...)
}

// oldBoolRE matches what Kubernetes, which reads YAML 1.1, takes for a boolean.
var oldBoolRE = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off)$`)

// alsoMisreadRE matches the merge key, and lines of which the first starts with a tab. The encoder writes those as a
// literal block, whose reader takes the tab for indentation.
var alsoMisreadRE = regexp.MustCompile(`^(<<$|\t.*\n)`)

// quoteMisread puts quotes around the strings that would not be read back as they are. It quotes fewer than yamldoc.Print
// does, because these bytes go into artifacts, whose digests must not change.
func quoteMisread(n *yaml.Node) {
	if n.Tag == "!!str" && (oldBoolRE.MatchString(n.Value) || alsoMisreadRE.MatchString(n.Value)) {
		n.Style = yaml.DoubleQuotedStyle
	}
	for _, c := range n.Content {
		quoteMisread(c)
	}
}

// clone returns a copy of n to edit and print. Unlike yamldoc.Expand, it keeps the user's anchors and aliases.
func clone(n *yaml.Node) *yaml.Node {
	out := *n
	out.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		out.Content[i] = clone(child)
	}
	return &out
}

// writtenValue returns the node that follows a key of the map n itself, so an alias and not what it stands for, or nil.
func writtenValue(n *yaml.Node, key string) *yaml.Node {
	if i := slices.Index(n.Content, yamldoc.Lookup(n, key).Key); i >= 0 {
		return n.Content[i+1]
	}
	return nil
}

// sameValue compares data, and not comments, styles or the order of keys.
func sameValue(a, b *yaml.Node) bool {
	var x, y any
	return a.Decode(&x) == nil && b.Decode(&y) == nil && reflect.DeepEqual(x, y)
}

// stream prints documents, each after a separator.
func stream(documents ...*yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	for _, doc := range documents {
		doc = clone(doc)
		quoteMisread(doc)
		data, err := yamldoc.Encode(doc)
		if err != nil {
			return nil, err
		}
		out.WriteString("---\n")
		out.Write(data)
	}
	return out.Bytes(), nil
}

// document prints one document with no separator.
func document(n *yaml.Node) ([]byte, error) {
	data, err := stream(n)
	return bytes.TrimPrefix(data, []byte("---\n")), err
}
