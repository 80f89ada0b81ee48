package cluster

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
)

// Fleet is the clusters that the artifacts of one config describe together.
type Fleet struct {
	Clusters []*Cluster
	// Owners has those of all clusters. Owners count as one if they have the same name and the same objects.
	Owners []*Owner
}

// NewFleet joins sets whose evaluation crossed artifacts, with those that pin others first. Where another artifact's
// Kustomization applies a path, that one has the real spec, and takes the place of the owner that the config implies.
func NewFleet(sets []*Set) *Fleet {
	readers := map[*Artifact][]*Owner{}
	for _, s := range sets {
		for _, o := range s.Owners {
			if o.Artifact != s.Artifact && o.Build != nil {
				readers[o.Artifact] = append(readers[o.Artifact], o)
			}
		}
	}
	type identity struct {
		id              flux.Ref
		build           *builder.Result
		render          *helm.Result
		spec, variables string
	}
	replaced, seen := map[*Owner]bool{}, map[identity]bool{}
	f := &Fleet{}
	for _, s := range sets {
		var kept []*Owner
		for _, o := range s.Owners {
			if o == o.Root {
				// Where the config names no path, any reader knows better.
				replaced[o] = slices.ContainsFunc(readers[s.Artifact], func(reader *Owner) bool {
					return !replaced[reader.Root] && (reader.DirInArtifact() == o.Dir || s.Artifact.Content.Guessed && o.Object == nil)
				})
			}
			if replaced[o.Root] || s.leadsBackTo(o) {
				continue
			}
			kept = append(kept, o)
			if key := (identity{o.ID, o.Build, o.rendered(), keyOf(o.Spec), keyOf(o.Variables.Values)}); !seen[key] {
				seen[key], f.Owners = true, append(f.Owners, o)
			}
		}
		// A library gives a cluster its source, even if it has nothing to build.
		if len(kept) > 0 || s.Artifact.Content.IsLibrary {
			f.Clusters = append(f.Clusters, partition(s.Artifact, kept)...)
		}
	}
	// An artifact that holds no tree of Kustomizations may be applied to any cluster.
	beside := crdIndex{}
	for _, c := range f.Clusters {
		c.crdsBeside = beside
		if !slices.ContainsFunc(c.Owners, (*Owner).MakesTree) {
			beside.add(c.Objects())
		}
	}
	return f
}

// leadsBackTo reports whether o is a path that, through another artifact, leads to the Kustomization that applies it.
func (s *Set) leadsBackTo(o *Owner) bool {
	return o.Object == nil && slices.ContainsFunc(s.Owners, func(reader *Owner) bool {
		return reader.Root == o && reader.Artifact == o.Artifact && reader.Dir == o.Dir && reader != o && reader.Parent.Artifact != o.Artifact
	})
}
