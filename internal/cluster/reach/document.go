package reach

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// document is an object that a build has yielded, or a YAML document as it is written in a file.
type document struct {
	kube.Header
	node *yaml.Node
	// object is nil for one that is as written, and written is the zero File for one that is built.
	object  *cluster.Object
	written tree.File
}

// builtDocuments returns the objects of some owners.
func builtDocuments(owners []*cluster.Owner) []document {
	var documents []document
	for o := range cluster.ObjectsOf(owners) {
		documents = append(documents, document{Header: o.Header, node: o.Node, object: o})
	}
	return documents
}

// writtenDocuments returns those of the YAML files that may say something of Flux.
func writtenDocuments(files iter.Seq[tree.File], parser *yamldoc.Parser) []document {
	var documents []document
	for f := range files {
		if !kustomize.IsManifest(f.Path) || !bytes.Contains(f.Data, []byte("fluxcd.")) && !bytes.Contains(f.Data, []byte("instance:")) {
			continue
		}
		for _, node := range parser.Parse(f.Data).Objects() {
			documents = append(documents, document{Header: kube.HeaderOf(node), node: node, written: f})
		}
	}
	return documents
}

// file returns the document's path in the artifact.
func (d document) file() string {
	if d.object != nil {
		return d.object.File()
	}
	return d.written.Path
}

func (f *follower) placeOf(d document) report.Place {
	if d.object != nil {
		return f.place(d.object.Place())
	}
	return report.Place{Source: d.written.Origin.Source, File: d.written.Origin.Path, Line: d.node.Line}
}

// ref takes an object with no namespace to be in Flux's default one.
func (d document) ref() flux.Ref { return flux.RefTo(d.Header).In(config.DefaultNamespace) }

// kustomization returns the spec of a Flux Kustomization.
func (d document) kustomization() (flux.Kustomization, bool) {
	if !flux.IsKustomization(d.Header) {
		return flux.Kustomization{}, false
	}
	spec, _ := flux.ReadKustomization(yamldoc.Field(d.node, "spec")) // the check reports a field of the wrong type
	return spec, true
}

// reads reports whether the document has a sourceRef, at any depth, that names a source.
func (d document) reads(source flux.Ref) bool {
	if d.Kind == "CustomResourceDefinition" {
		return false
	}
	spec := yamldoc.Field(d.node, "spec")
	_, templates := flux.Templates(spec)
	if slices.ContainsFunc(templates, func(text string) bool { return mentions(text, source) }) {
		return true
	}
	for field, n := range yamldoc.Walk(spec) {
		if len(field) == 0 || field[len(field)-1].Key != "sourceRef" {
			continue
		}
		// Image automation may leave the kind out.
		ref := flux.ReadRef(n).In(d.ref().Namespace)
		ref.Kind = cmp.Or(ref.Kind, flux.KindGitRepository)
		if ref == source {
			return true
		}
	}
	return slices.ContainsFunc(d.generator().Sources, func(s flux.GeneratorSource) bool { return s.In(d.ref().Namespace) == source })
}

func (d document) instances() []flux.Instance {
	if d.object != nil {
		return d.object.Instances()
	}
	if instance, ok := flux.InstanceIn(d.node); ok {
		return []flux.Instance{instance}
	}
	return nil
}

// definitionOf returns the document that defines a source, or nil.
func definitionOf(source flux.Ref, documents []document) *document {
	for i, d := range documents {
		if d.Group() == flux.SourceGroup && d.ref() == source && yamldoc.Field(d.node, "spec") != nil {
			return &documents[i]
		}
	}
	return nil
}
