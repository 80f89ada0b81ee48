package config

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Spec is a validated part of a Flux object's spec. It stays YAML because a
// merge must tell a field that is absent from one that is false or empty.
// The zero Spec is empty.
type Spec struct {
	Pos
	// node is a mapping with no alias, whose scalars have their field's type. Its values have their positions.
	node *yaml.Node
}

// KustomizationSpec is a Spec of a Flux Kustomization.
type KustomizationSpec struct{ Spec }

func (s *KustomizationSpec) decode(d *decoder, n *yaml.Node, f field) {
	s.Spec = d.spec(n, kustomizationKind.root(f))
}

// SourceSpec is a Spec of an OCIRepository.
type SourceSpec struct{ Spec }

func (s *SourceSpec) decode(d *decoder, n *yaml.Node, f field) {
	s.Spec = d.spec(n, ociRepositoryKind.root(f))
}

// KustomizationKeys returns the fields that a KustomizationSpec may have: all but path and sourceRef.
func KustomizationKeys() []string { return kustomizationKind.root(field{}).keys() }

// Locate returns where a field is written or, if it is absent, the nearest one above it.
// found is false if the spec lacks even the first key.
func (s Spec) Locate(field yamldoc.Path) (at report.Place, found bool) {
	if len(field) == 0 || !s.Sets(field[0].Key) {
		return s.At, false
	}
	last, _ := field.Follow(s.node)
	return report.Place{Source: s.At.Source, File: s.At.File, Line: last.Value.Line, Column: last.Value.Column}, true
}

// Node returns a copy of the spec as a mapping.
func (s Spec) Node() *yaml.Node { return s.filled(nil).node }

func (s Spec) filled(captures pattern.Captures) Spec {
	var fill func(n *yaml.Node) *yaml.Node
	fill = func(n *yaml.Node) *yaml.Node {
		out := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: pattern.Fill(n.Value, captures), Line: n.Line, Column: n.Column}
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
	base.Line, base.Column = over.Line, over.Column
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
