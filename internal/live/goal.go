package live

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// Role says why an artifact is a goal.
type Role int

// The roles.
const (
	// Selected is one of several artifacts, of which a cluster may read only some.
	Selected Role = iota
	// Named is an artifact that the cluster must read.
	Named
	// Below is only pinned by another goal. It counts where that one leads to it.
	Below
	// Above only pins another goal. It must be applied, but what else it brings is not followed.
	Above
)

// Goal is an artifact that a cluster should take.
type Goal struct {
	Name string
	Role Role
	// Pinned says that another goal pins this one.
	Pinned bool
	// Repositories has the one that it is published to, and then any other that clusters read it from.
	Repositories []ociref.Repository
	Versions     []Version
}

// Version is what a tag holds. With no tag, it is meant for every source that reads the repository.
type Version struct{ Tag, Digest string }

// target is the version that one OCIRepository should hold.
type target struct {
	goal *Goal
	Version
}

// readers returns the OCIRepositories among all that read the goal's repository, whatever they select in it.
// Only if none has one of its addresses are those taken for mirrors that have its path on another host.
func (g *Goal) readers(all []*object) []*object {
	var exact, mirrored []*object
	for _, o := range all {
		address := strings.TrimSuffix(strings.TrimPrefix(o.Spec.URL, ociref.Scheme), "/")
		if slices.ContainsFunc(g.Repositories, func(r ociref.Repository) bool { return isAddress(address, r) }) {
			exact = append(exact, o)
		} else if o.Spec.HasPath(g.Repositories[0].Path) {
			mirrored = append(mirrored, o)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return mirrored
}

func isAddress(address string, r ociref.Repository) bool {
	host, path, _ := strings.Cut(address, "/")
	return path == r.Path && strings.EqualFold(host, r.Host)
}

// versionFor returns the goal's version that a source selects. As in Flux, a digest comes before a range, and that before a tag.
func (g *Goal) versionFor(source flux.OCIRepository) (Version, bool) {
	tag := source.Tag()
	if source.Ref.SemVer != "" {
		var tags []string
		for _, v := range g.Versions {
			tags = append(tags, v.Tag)
		}
		tag = highest(source, tags...)
	}
	for _, v := range g.Versions {
		if source.Ref.Digest == v.Digest || source.Ref.Digest == "" && (v.Tag == "" || v.Tag == tag) {
			return v, true
		}
	}
	return Version{}, false
}

// highest returns the one of tags that a source's range prefers, or "" if it takes none.
func highest(source flux.OCIRepository, tags ...string) string {
	tag, _ := versions.Highest(tags, source.Ref.SemVer, source.Ref.SemVerFilter) // an invalid range takes none
	return tag
}

// selector says what a source selects, in words that can follow its name.
func selector(source flux.OCIRepository) string {
	switch {
	case source.Ref.Digest != "":
		return "pins " + source.Ref.Digest
	case source.Ref.SemVer != "":
		return "follows the range " + source.Ref.SemVer
	}
	return "follows the tag " + source.Tag()
}

// overtaken reports whether a source's range has found a higher version than the target.
func (t target) overtaken(o *object) bool {
	tag, digest := flux.SplitRevision(o.Status.Artifact.Revision)
	if o.Spec.Ref.SemVer == "" || o.Spec.Ref.Digest != "" || t.Tag == "" || tag == "" {
		return false
	}
	return tag != t.Tag && digest != t.Digest && highest(o.Spec.OCIRepository, tag, t.Tag) == tag
}
