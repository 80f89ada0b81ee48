package config

import (
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Spec is a validated part of a Flux object's spec. It stays YAML because a
// merge must tell a field that is absent from one that is false or empty.
// The zero Spec is empty.
type Spec struct {
	Pos
	// node is a mapping with no alias, whose scalars have their field's type.
	node *yaml.Node
}

// KustomizationSpec is a Spec of a Flux Kustomization.
type KustomizationSpec struct{ Spec }

func (s *KustomizationSpec) decode(d *decoder, n *yaml.Node, f field) {
	s.Spec = decodeSpec[kustomizationSchema](d, n, f)
}

// SourceSpec is a Spec of an OCIRepository.
type SourceSpec struct{ Spec }

func (s *SourceSpec) decode(d *decoder, n *yaml.Node, f field) {
	s.Spec = decodeSpec[ociRepositorySchema](d, n, f)
}

// KustomizationKeys returns the fields that a KustomizationSpec may have: all but path and sourceRef.
func KustomizationKeys() []string { return keysOf(reflect.TypeFor[kustomizationSchema]()) }

// SourceKeys returns the fields that a SourceSpec may have: all but url.
func SourceKeys() []string { return keysOf(reflect.TypeFor[ociRepositorySchema]()) }

func decodeSpec[Schema any](d *decoder, n *yaml.Node, f field) Spec {
	before := len(d.errs)
	v := reflect.ValueOf(new(Schema)).Elem()
	if d.object(n, v, f); len(d.errs) > before {
		return Spec{}
	}
	return Spec{Pos: v.FieldByName("Pos").Interface().(Pos), node: encode(v)}
}

// encode turns a decoded value back into YAML, with the keys that were written.
func encode(v reflect.Value) *yaml.Node {
	text := func(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }
	n := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	switch v.Kind() {
	case reflect.Pointer:
		return encode(v.Elem())
	case reflect.String:
		return text(v.String())
	case reflect.Bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(v.Bool())}
	case reflect.Slice:
		n = &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq"}
		for i := range v.Len() {
			n.Content = append(n.Content, encode(v.Index(i)))
		}
	case reflect.Map:
		var keys []string
		for _, key := range v.MapKeys() {
			keys = append(keys, key.String())
		}
		slices.Sort(keys)
		for _, key := range keys {
			n.Content = append(n.Content, text(key), encode(v.MapIndex(reflect.ValueOf(key))))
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

// Node returns a copy of the spec as a mapping.
func (s Spec) Node() *yaml.Node { return s.filled(nil).node }

func (s Spec) filled(captures pattern.Captures) Spec {
	var fill func(n *yaml.Node) *yaml.Node
	fill = func(n *yaml.Node) *yaml.Node {
		out := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: pattern.Fill(n.Value, captures)}
		for _, child := range n.Content {
			out.Content = append(out.Content, fill(child))
		}
		return out
	}
	if s.node == nil {
		s.node = &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"}
	}
	s.node = fill(s.node)
	return s
}

// Over returns base, which it uses up, with the spec laid over it. Maps merge,
// and any other value replaces.
func (s Spec) Over(base *yaml.Node) *yaml.Node { return overlay(base, s.Node()) }

func overlay(base, over *yaml.Node) *yaml.Node {
	if base.Kind != yaml.MappingNode || over.Kind != yaml.MappingNode {
		return over
	}
	for _, e := range yamldoc.Entries(over) {
		if below := yamldoc.Field(base, e.Key.Value); below != nil {
			*below = *overlay(below, e.Value)
		} else {
			base.Content = append(base.Content, e.Key, e.Value)
		}
	}
	return base
}

// SpecOf returns what the config says of the Flux Kustomization for one path:
// flux.kustomization, and over it the spec of the entry of `paths`, if any,
// filled with what that entry captured.
func (a Artifact) SpecOf(declared *Path, captures pattern.Captures) Spec {
	spec := a.Flux.Kustomization.Spec
	if declared == nil || declared.Spec.node == nil {
		return spec
	}
	own := declared.Spec.filled(captures)
	own.node = own.Over(spec.Node())
	return own
}

// IsEmpty reports whether the spec sets no field.
func (s Spec) IsEmpty() bool { return s.node == nil || len(s.node.Content) == 0 }

// Sets reports whether the spec has the top-level field key.
func (s Spec) Sets(key string) bool { return yamldoc.Field(s.node, key) != nil }

// Without returns the spec less its top-level field key.
func (s Spec) Without(key string) Spec {
	if s.Sets(key) {
		s = s.filled(nil)
		i := slices.Index(s.node.Content, yamldoc.Lookup(s.node, key).Key)
		s.node.Content = slices.Delete(s.node.Content, i, i+2)
	}
	return s
}

// Kustomization returns the typed form of a Flux Kustomization's spec.
func (s Spec) Kustomization() flux.Kustomization {
	k, _ := flux.ReadKustomization(s.node) // the types were validated
	return k
}

// OCIRepository returns the typed form of an OCIRepository's spec.
func (s Spec) OCIRepository() flux.OCIRepository { return flux.ReadOCIRepository(s.node) }
