package pipeline

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// followPins adds a pair for each artifact that differs between what the two sides of a pair pin. Clusters get a pinned
// artifact through its root, so that pair takes the place of one that compares the artifact's own tag.
func followPins(pairs []diff.Pair) []diff.Pair {
	all := slices.Clone(pairs)
	followed, index := map[string]bool{}, map[string]int{}
	for i, p := range slices.Backward(pairs) {
		index[p.Name] = i
	}
	for _, root := range pairs {
		// Under a root that is new or gone, a selected artifact's own pair says more.
		isWhole := root.Before == nil || root.After == nil
		before, after := pinnedIn(root.Before), pinnedIn(root.After)
		for _, name := range unique(slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))) {
			pair := diff.Pair{Name: name, Before: before[name], After: after[name]}
			i, isListed := index[name]
			switch {
			case haveSameFiles(pair.Before, pair.After):
				continue
			case !isListed && !isWhole && (pair.Before == nil || pair.After == nil):
				continue // Only the root's own pair knows what becomes of the objects of a pin that comes or goes.
			case !isListed:
				index[name], all = len(all), append(all, pair)
			case isWhole, haveSameFiles(all[i].Before, pair.Before) && haveSameFiles(all[i].After, pair.After):
			case followed[name]:
				pair.Name = fmt.Sprintf("%s in %s", name, root.Name)
				all = append(all, pair)
			case pair.Before != nil && pair.After != nil:
				all[i] = pair
			}
			followed[name] = true
		}
	}
	return all
}

// pinnedIn returns, by name, each other artifact that the owners of set read, as a set whose own artifact it is.
func pinnedIn(set *cluster.Set) map[string]*cluster.Set {
	pinned := map[string]*cluster.Set{}
	if set == nil {
		return pinned
	}
	for _, o := range set.Owners {
		if o.Artifact == nil || o.Artifact == set.Artifact {
			continue
		}
		if name := cmp.Or(o.Artifact.Config.Name, o.Spec.SourceRef.Name); pinned[name] == nil {
			pinned[name] = &cluster.Set{Artifact: o.Artifact, Owners: set.Owners, Clusters: set.Clusters}
		}
	}
	return pinned
}

func haveSameFiles(a, b *cluster.Set) bool {
	if a == nil || b == nil || a.Artifact == b.Artifact {
		return (a == nil) == (b == nil)
	}
	return slices.EqualFunc(slices.Collect(a.Artifact.Content.Files.Files()), slices.Collect(b.Artifact.Content.Files.Files()),
		func(x, y tree.File) bool { return x.Path == y.Path && bytes.Equal(x.Data, y.Data) })
}
