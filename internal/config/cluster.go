package config

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Cluster returns the artifact's cluster include, or nil.
func (a Artifact) Cluster() *Include {
	if i := slices.IndexFunc(a.Include, func(in Include) bool { return in.Cluster != "" }); i >= 0 {
		return &a.Include[i]
	}
	return nil
}

// ClusterDir returns the clean path that a cluster include names.
func (in Include) ClusterDir() string {
	p, err := pattern.Parse(in.Cluster)
	if err != nil {
		return in.Cluster
	}
	return p.Prefix()
}

func (d *decoder) cluster(a *Artifact, in *Include) {
	d.only(in, "cluster", "source")
	if first := a.Cluster(); first != in && first != nil {
		d.failf(in.Of("cluster"), "this artifact has a cluster already, on line %d", first.At.Line).
			Fix("make one artifact per cluster, with `each`")
	}
	d.oneDirectory("cluster", in.Cluster, in.Of("cluster"))
}

// Root is how a cluster starts to read a source: the Kustomization that applies the directory of a cluster include.
type Root struct {
	ID flux.Ref
	// Spec is that of the Kustomization, or nil if no file tells it. At is where it is written.
	Spec *yaml.Node
	At   report.Place
	// Source is what it reads, and Aliases are the other sources that hold the same files.
	Source  flux.Ref
	Aliases []flux.Ref
	// Ignore is the spec.ignore that the artifact's source takes over, or "".
	Ignore string
	// FluxVersion is the release that the cluster runs, or "" if no file tells it.
	FluxVersion string
}

// WithRoot returns an artifact that has a cluster include with the settings that follow from the root. What the
// config gives stays as it is.
func (a Artifact) WithRoot(root Root) Artifact {
	in, f := a.Cluster(), &a.Flux
	a.HasRoot = true
	// A bootstrap has chosen the name, the namespace and the version.
	if a.Bootstrap() == nil {
		if !f.Has("name") {
			f.Name = root.Source.Name
		}
		if !f.Has("namespace") {
			f.Namespace = root.Source.Namespace
		}
		f.Version = cmp.Or(f.Version, root.FluxVersion)
	}
	if root.Ignore != "" && !f.Source.Sets("ignore") {
		f.Source.Spec = Spec{Pos: f.Source.Pos, node: yamldoc.With(f.Source.node, yamldoc.Keys("ignore"), yamldoc.String(root.Ignore))}
	}
	if f.Has("replaces") {
		f.Replaces = slices.Clone(f.Replaces)
		for i, ref := range f.Replaces {
			f.Replaces[i] = ref.In(f.Namespace)
		}
	} else {
		f.Replaces = slices.DeleteFunc(append([]flux.Ref{root.Source}, root.Aliases...), func(ref flux.Ref) bool { return ref == f.Self() })
	}

	a.Paths = slices.Clone(a.Paths)
	if !a.Has("paths") {
		a.Paths = []Path{{Pos: Pos{At: in.Of("cluster")}, Path: in.Cluster}}
	}
	if p := a.PathIndex().literals[in.ClusterDir()]; p != nil {
		p.Name, p.Namespace = cmp.Or(p.Name, root.ID.Name), root.ID.Namespace
		if root.Spec != nil {
			p.Spec.Spec = specAt(a.SpecOf(p, nil).Over(Spec{node: root.Spec}.Without("path").Without("sourceRef").Node()), root.At)
		}
	}
	return a
}

// specAt returns a spec that is written elsewhere than in the config. All its fields count as written at one place.
func specAt(node *yaml.Node, at report.Place) Spec {
	for _, n := range yamldoc.Walk(node) {
		n.Line, n.Column = at.Line, at.Column
	}
	return Spec{Pos: Pos{At: at}, node: node}
}
