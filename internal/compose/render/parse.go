package render

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// parseDocuments returns the documents of a text that are not empty, however it was saved.
func parseDocuments(data []byte) ([]*yaml.Node, error) {
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	docs, err := decode(data)
	if err == nil {
		return docs, nil
	}
	// The parser quotes the alias, which may be a password.
	if strings.Contains(err.Error(), "unknown anchor") {
		return nil, errors.New("a value starts with * but names no anchor")
	}
	if slip := manifest.FindSlip(data); slip != nil {
		return nil, slip
	}
	return nil, err
}

// parseObjects returns the documents of a file, and the items of those that are
// lists. Their places are those in data as it is.
func parseObjects(data []byte) ([]*yaml.Node, error) {
	docs, err := decode(data)
	var objects []*yaml.Node
	for _, doc := range docs {
		root := doc.Content[0]
		if items := lookup(root, "items"); items != nil && strings.HasSuffix(value(root, "kind"), "List") {
			objects = append(objects, items.Content...)
		} else {
			objects = append(objects, root)
		}
	}
	return objects, err
}

func decode(data []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		doc := new(yaml.Node)
		switch err := decoder.Decode(doc); {
		case errors.Is(err, io.EOF):
			return docs, nil
		case err != nil:
			return nil, err
		case !manifest.IsEmpty(doc):
			docs = append(docs, doc)
		}
	}
}

// lookup is yamldoc.Field through aliases and merge keys. It returns the node as it was
// written, and not a copy, since edits need its place.
func lookup(n *yaml.Node, key string) *yaml.Node {
	seen := map[*yaml.Node]bool{nil: true}
	for pending := []*yaml.Node{n}; len(pending) > 0; {
		n, pending = yamldoc.Unalias(pending[0]), pending[1:]
		if seen[n] {
			continue
		}
		seen[n] = true
		if v := yamldoc.Field(n, key); v != nil {
			return yamldoc.Unalias(v)
		}
		if merged := yamldoc.Unalias(yamldoc.Field(n, "<<")); merged != nil && merged.Kind == yaml.SequenceNode {
			pending = slices.Concat(merged.Content, pending)
		} else {
			pending = slices.Insert(pending, 0, merged)
		}
	}
	return nil
}

// value returns the text that keys lead to by lookup, or "".
func value(n *yaml.Node, keys ...string) string {
	for _, key := range keys {
		n = lookup(n, key)
	}
	if n == nil {
		return ""
	}
	return n.Value
}

// sameValue compares data, and not comments, styles or the order of keys.
func sameValue(a, b *yaml.Node) bool {
	var x, y any
	return a.Decode(&x) == nil && b.Decode(&y) == nil && reflect.DeepEqual(x, y)
}
