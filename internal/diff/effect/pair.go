package effect

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// matchRoots finds, for each path of before, the one of after that the same Kustomization applies.
func matchRoots(before, after *cluster.Set) map[*cluster.Owner]*cluster.Owner {
	unmatched := map[string]*cluster.Owner{}
	for _, root := range after.Roots() {
		unmatched[root.Dir] = root
	}
	matches := map[*cluster.Owner]*cluster.Owner{}
	var left []*cluster.Owner
	for _, root := range before.Roots() {
		if next := unmatched[root.Dir]; next != nil {
			matches[root] = next
			delete(unmatched, root.Dir)
		} else if root.Object == nil {
			left = append(left, root)
		}
	}
	// Where a Kustomization is in no artifact and its name does not follow from its path, the user points it at the
	// path that has its objects now.
	holders := map[kube.ID]*cluster.Owner{}
	for o := range cluster.ObjectsOf(after.Roots()) {
		if unmatched[o.Owner.Dir] != nil && !o.Owner.IsNamedAfterDir {
			holders[o.ID()] = o.Owner
		}
	}
	for _, root := range left {
		var best *cluster.Owner
		shared := map[*cluster.Owner]int{}
		for _, o := range root.Objects {
			if holder := holders[o.ID()]; holder != nil && unmatched[holder.Dir] != nil {
				if shared[holder]++; shared[holder] > shared[best] {
					best = holder
				}
			}
		}
		if best != nil {
			matches[root] = best
			delete(unmatched, best.Dir)
		}
	}
	return matches
}

// pairClusters returns an empty forecast for each cluster. It divides both versions alike, so that a cluster which
// loses all its Kustomizations is still compared with itself.
func pairClusters(before, after *cluster.Set, matches map[*cluster.Owner]*cluster.Owner) []*Forecast {
	apart := map[*cluster.Owner]bool{}
	markApart(before, apart)
	markApart(after, apart)
	var own []*cluster.Owner
	for _, root := range before.Roots() {
		if next := matches[root]; apart[root] || apart[next] {
			own, apart[root], apart[next] = append(own, root), true, next != nil
		}
	}
	isShared := func(o *cluster.Owner) bool { return !apart[o.Root] }
	count := max(len(own), len(slices.DeleteFunc(after.Roots(), isShared)))
	if count < 2 {
		all := func(*cluster.Owner) bool { return true }
		return []*Forecast{{Before: before.Only("", all), After: after.Only("", all)}}
	}
	if len(own) == 0 {
		return []*Forecast{{Before: before.Only("", isShared), After: after.Only("", func(*cluster.Owner) bool { return true })}}
	}
	forecasts := make([]*Forecast, len(own))
	for i, root := range own {
		takesPart := func(o *cluster.Owner) bool { return o.Root == root || o.Root == matches[root] || isShared(o) }
		forecasts[i] = &Forecast{Cluster: root.Dir, Before: before.Only(root.Dir, takesPart), After: after.Only(root.Dir, takesPart)}
	}
	return forecasts
}

// markApart marks the paths that are a cluster each: those that hold a tree of Kustomizations, and those that have a
// workload or an owner with the same identity as another path has, as the overlays for staging and production do.
func markApart(s *cluster.Set, apart map[*cluster.Owner]bool) {
	first := map[kube.ID]*cluster.Owner{}
	for _, owner := range s.Owners {
		apart[owner.Root] = apart[owner.Root] || owner.MakesTree()
		for _, o := range owner.Objects {
			if !o.IsWorkload() && !flux.IsKustomization(o.Header) {
				continue
			}
			if other := first[o.ID()]; other == nil {
				first[o.ID()] = owner.Root
			} else if other != owner.Root {
				apart[other], apart[owner.Root] = true, true
			}
		}
	}
}
