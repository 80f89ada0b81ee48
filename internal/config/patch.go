package config

import (
	"reflect"

	"go.yaml.in/yaml/v3"
)

// Patch is a strategic merge or JSON patch, as kustomize takes it inline.
type Patch struct {
	Pos
	Patch  string    `key:"patch" required:"true"`
	Target *Selector `key:"target"`
}

// Selector chooses the objects that a Patch applies to.
type Selector struct {
	Pos
	Group              string `key:"group" text:"empty"`
	Version            string `key:"version"`
	Kind               string `key:"kind"`
	Name               string `key:"name"`
	Namespace          string `key:"namespace"`
	LabelSelector      string `key:"labelSelector"`
	AnnotationSelector string `key:"annotationSelector"`
}

// encode turns decoded patches back into YAML, with the keys that were written.
func encode(v reflect.Value) *yaml.Node {
	text := func(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }
	n := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	switch v.Kind() {
	case reflect.Pointer:
		return encode(v.Elem())
	case reflect.String:
		return text(v.String())
	case reflect.Slice:
		n = &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq"}
		for i := range v.Len() {
			n.Content = append(n.Content, encode(v.Index(i)))
		}
	default:
		pos := v.FieldByName("Pos").Interface().(Pos)
		for f, value := range v.Fields() {
			if key := f.Tag.Get("key"); pos.Has(key) {
				n.Content = append(n.Content, text(key), encode(value))
			}
		}
	}
	return n
}
