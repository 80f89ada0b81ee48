package cluster

import (
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
)

// NewLazyArtifact returns an artifact whose files are not chosen yet: each build gets those that it needs from a
// supplier. Evaluating it tells which files a cluster reads, with no reading of the others.
func NewLazyArtifact(spec config.Artifact, content *compose.Result, supplier *compose.Supplier) *Artifact {
	a := NewArtifact(spec, content)
	a.supplier, a.hasCiphertext = supplier, func() bool { return true }
	return a
}

// With returns the artifact under another config and other paths. No directory is built again for that.
func (a *Artifact) With(spec config.Artifact, paths []compose.Path) *Artifact {
	content := *a.Content
	content.Paths = paths
	other := NewLazyArtifact(spec, &content, a.supplier)
	other.builds = a.builds
	return other
}

// sourceFor returns the files from which a directory is built.
func (a *Artifact) sourceFor(dir string, spec flux.BuildSpec) builder.Source {
	if a.supplier == nil {
		return a.Source()
	}
	return builder.Source{Files: a.supplier.Supply(compose.Need{Dir: dir, Components: spec.Components}).Files, Parser: a.Content.Parser}
}

// Needs returns what the owners and generators of a set read of its artifact.
func (s *Set) Needs() []compose.Need {
	var needs []compose.Need
	for _, o := range s.Own() {
		if o.Build != nil && o.Generated == nil {
			needs = append(needs, compose.Need{Dir: o.Dir, Components: o.Spec.Components})
		}
	}
	for _, o := range s.Owners {
		for _, g := range o.Generators {
			needs = append(needs, g.needs(s.Artifact)...)
		}
	}
	return needs
}
