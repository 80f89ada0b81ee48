package cluster

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// Parts returns, sorted, the kustomizations and components of a library, and nothing for any other artifact.
// A consumer may point at any of them, so one counts even if another refers to it.
func (a *Artifact) Parts() []config.ResolvedPath {
	if !a.Content.IsLibrary {
		return nil
	}
	dirs := kustomize.GraphOfTree(a.Source().Files, a.Content.Parser).Dirs
	// A directory that yields the configs of generators or transformers holds nothing for a cluster.
	taken := map[string]bool{}
	for _, d := range dirs {
		taken[d.Path] = taken[d.Path] || d.ConfigsFor != ""
	}
	var parts []config.ResolvedPath
	for _, d := range dirs {
		if !taken[d.Path] {
			taken[d.Path], parts = true, append(parts, config.ResolvedPath{Dir: d.Path})
		}
	}
	slices.SortFunc(parts, func(a, b config.ResolvedPath) int { return strings.Compare(a.Dir, b.Dir) })
	return parts
}

// makePart turns the owner of a path into that of a library's part, which a consumer may give any spec.
// A component's patches need the consumer's base, so only its resources are built. Its files are still inspected.
func (o *Owner) makePart() {
	o.IsPart, o.Unspecified = true, true
	source := o.Artifact.Source()
	f, _ := source.Files.File(kustomize.KustomizationsIn(source.Files, o.Dir)[0])
	o.Spec.ResourcesOnly = kustomize.Parse(source.Parser, f.Data).Component
}

// libraryNamed returns the library beside the artifact for which `render sync` prints that source, or nil.
func (e *evaluation) libraryNamed(ref flux.Ref) *Artifact {
	for _, s := range e.Beside {
		if s.Artifact.Content.IsLibrary && s.Artifact.isNamed(ref) {
			return s.Artifact
		}
	}
	return nil
}
