package kustomize

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
)

// kustomization is one kustomization as kustomize reads it, which is with keys
// in any letter case and with deprecated fields folded into their successors.
type kustomization struct {
	types.Kustomization
	dir, file string
	// written is the file as its author wrote it; nil when Flux generates it.
	written *yaml.Node
}

// entry locates item i of a list. Items beyond those written come from the spec.
func (k *kustomization) entry(field string, i int) place {
	items := elements(child(k.written, field))
	switch field {
	case "resources":
		if k.written == nil {
			return place{file: path.Join(k.dir, k.Resources[i])}
		}
		items = append(items, elements(child(k.written, "bases"))...)
	case "images":
		items = append(items, elements(child(k.written, "imageTags"))...)
	}
	if i >= len(items) {
		return place{}
	}
	return place{k.file, items[i].Line}
}

// field locates a top-level field, or else the kustomization as a whole.
func (k *kustomization) field(name string) place {
	if k.written == nil {
		return place{file: k.dir}
	}
	return place{k.file, keyLine(k.written, name)}
}

// parseNode returns the first document of data, or an empty node.
func parseNode(data []byte) *yaml.Node {
	var doc yaml.Node
	if yaml.Unmarshal(data, &doc) != nil || len(doc.Content) == 0 {
		return &yaml.Node{}
	}
	return doc.Content[0]
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Alias != nil {
		return n.Alias
	}
	return n
}

// child returns the value of a key of a map, or nil.
func child(n *yaml.Node, key string) *yaml.Node {
	if n = resolve(n); n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		if strings.EqualFold(n.Content[i].Value, key) {
			return resolve(n.Content[i+1])
		}
	}
	return nil
}

func text(n *yaml.Node, key string) string {
	if n = child(n, key); n != nil {
		return n.Value
	}
	return ""
}

func elements(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	return n.Content[:len(n.Content):len(n.Content)]
}

// keyLine returns the line of the shallowest key of that name, or 0.
func keyLine(root *yaml.Node, key string) int {
	for queue := []*yaml.Node{root}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if n.Content[i].Value == key {
				return n.Content[i].Line
			}
		}
		queue = append(queue, n.Content...)
	}
	return 0
}

var (
	unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)
	wrongType    = regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field \S*?(\w+) of type`)
)

func invalidKustomization(file string, data []byte, err error) *Error {
	if m := unknownField.FindStringSubmatch(err.Error()); m != nil {
		return place{file, keyLine(parseNode(data), m[1])}.fault(
			fmt.Sprintf("a kustomization has no field %q here", m[1]), "correct its spelling or indentation, or remove it")
	}
	if m := wrongType.FindStringSubmatch(err.Error()); m != nil {
		return place{file, keyLine(parseNode(data), m[2])}.fault(
			fmt.Sprintf("the field %s cannot hold a value of type %s", m[2], m[1]),
			"check its indentation and dashes, and quote numbers and booleans that are meant as text")
	}
	return place{file, errorLine(err)}.fault("this is not a valid kustomization: "+paraphrase(err.Error()), "correct the YAML")
}
