package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// address is a repository in which clusters find an artifact of the run.
type address struct {
	repository ociref.Repository
	tags       []string
	// digest is "" for an artifact that has not been packed.
	digest   string
	artifact *cluster.Artifact
}

// allTargets returns every artifact that has been checked, with its digest if it has one.
func (r *run) allTargets() []*pinTarget {
	packed := r.pinTargets()
	targets := make([]*pinTarget, len(r.checked))
	for i, a := range r.checked {
		targets[i] = cmp.Or(packed[a.spec.Name], &pinTarget{checkedArtifact: a})
	}
	return targets
}

// allPinned returns the artifacts that a pins, at any depth.
func (a *preparedArtifact) allPinned() []*pinTarget {
	all := slices.Clone(a.targets)
	for _, target := range a.targets {
		all = append(all, target.allPinned()...)
	}
	return all
}

// keptAddresses returns the published versions that a pins in place of artifacts that have failed.
func (a *preparedArtifact) keptAddresses() []address {
	if a.kept == nil {
		return nil
	}
	return a.kept.addresses
}

// resolver finds the artifacts that a pins, at any depth.
func (a *preparedArtifact) resolver() cluster.Resolver {
	return resolverAt(append(addressesOf(a.allPinned()), a.keptAddresses()...))
}

// resolverOf finds, among some artifacts of the run, the one that an OCIRepository pins or follows.
// Any other digest or tag holds other content, so it resolves to nothing.
func resolverOf(targets []*pinTarget) cluster.Resolver { return resolverAt(addressesOf(targets)) }

func addressesOf(targets []*pinTarget) []address {
	var addresses []address
	for _, a := range targets {
		addresses = append(addresses, a.keptAddresses()...)
		if a.spec.URL == "" {
			continue
		}
		at := address{tags: slices.Concat(a.spec.Tags, a.tags), digest: a.digest, artifact: a.consumed}
		for _, at.repository = range []ociref.Repository{a.spec.ClusterRepository(), a.spec.Repository} {
			addresses = append(addresses, at)
		}
	}
	return addresses
}

func resolverAt(addresses []address) cluster.Resolver {
	byPath := map[string][]address{}
	for _, at := range addresses {
		byPath[at.repository.Path] = append(byPath[at.repository.Path], at)
	}
	return func(source flux.OCIRepository) *cluster.Artifact {
		var mirrored *cluster.Artifact
		// A mirror may put its own prefix before a path, so the longest path that fits is the one that is meant.
		for _, path, more := strings.Cut(source.URL, "/"); more; _, path, more = strings.Cut(path, "/") {
			for _, at := range byPath[path] {
				switch {
				case !at.isReadBy(source):
				case source.URL == at.repository.URL():
					return at.artifact
				case mirrored == nil:
					mirrored = at.artifact
				}
			}
		}
		return mirrored
	}
}

func (at address) isReadBy(source flux.OCIRepository) bool {
	return at.digest != "" && source.Reads(at.repository.Path, "", at.digest) ||
		slices.ContainsFunc(at.tags, func(tag string) bool { return source.Reads(at.repository.Path, tag, "") })
}
