package push

import (
	"strings"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// mayAdopt reports whether the plan's first tag may be given m, a published manifest with the same content. Flux shows
// a manifest's revision as what the cluster runs, so that must not be a commit of a pull request, or one with local edits.
func (p *Plan) mayAdopt(s *repoState, m *registry.Manifest) bool {
	if m == nil {
		return false
	}
	if m.Annotations[pack.DirtyAnnotation] != "" && p.Annotations[pack.DirtyAnnotation] == "" {
		return false
	}
	ownRef, ownCommit := flux.SplitRevision(pack.RevisionOf(p.Annotations))
	ref, commit := flux.SplitRevision(pack.RevisionOf(m.Annotations))
	if ownRef == "" || ref == "" || ref == ownRef || commit == ownCommit {
		return true
	}
	// Each release has a Git tag of its own. It keeps the digests of unchanged apps, or its root would change for nothing.
	tag := p.Tags[0]
	isRelease := s.tags[tag] == nil && (tag == ownRef || versions.IsWhole(tag))
	return isRelease && !strings.HasPrefix(ref, "refs/")
}
