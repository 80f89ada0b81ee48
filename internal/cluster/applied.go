package cluster

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
)

// Applied returns the owners of some sets that were evaluated with one Resolver, each once. Where another artifact's
// Kustomization applies a path, that one has the real spec, and takes the place of the owner that the config implies.
// Owners of several clusters count as one if they have the same name and the same objects.
func Applied(sets []*Set) []*Owner {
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
		spec, variables string
	}
	replaced, seen := map[*Owner]bool{}, map[identity]bool{}
	var all []*Owner
	for _, s := range sets {
		for _, o := range s.Owners {
			if o == o.Root {
				// Where the config names no path, any reader knows better.
				replaced[o] = slices.ContainsFunc(readers[s.Artifact], func(reader *Owner) bool {
					return !replaced[reader.Root] && (reader.Dir == o.Dir || s.Artifact.Content.Guessed && o.Object == nil)
				})
			}
			key := identity{o.ID, o.Build, keyOf(o.Spec), keyOf(o.Variables.Values)}
			if !replaced[o.Root] && !seen[key] && !s.leadsBackTo(o) {
				seen[key], all = true, append(all, o)
			}
		}
	}
	return all
}

// leadsBackTo reports whether o is a path that, through another artifact, leads to the Kustomization that applies it.
func (s *Set) leadsBackTo(o *Owner) bool {
	return o.Object == nil && slices.ContainsFunc(s.Owners, func(reader *Owner) bool {
		return reader.Root == o && reader.Artifact == o.Artifact && reader.Dir == o.Dir && reader != o && reader.Parent.Artifact != o.Artifact
	})
}
