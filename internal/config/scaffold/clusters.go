package scaffold

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// findClusters returns, by path, the directories whose tree no other reaches, but for those that look like leftovers.
func (p *planner) findClusters(ctx context.Context) ([]*cluster, error) {
	var followed []*cluster
	for _, c := range p.candidates() {
		isReached := slices.ContainsFunc(followed, func(other *cluster) bool {
			return p.builds(other, c) || !c.readsOwnRoot && p.reaches(other, c)
		})
		if isReached && c.evidence != bootstrapped {
			continue
		}
		// Any other fault is one for the check to report, with its remedy.
		if err := p.explore(ctx, c); ctx.Err() != nil || report.IsLimit(err) {
			return nil, cmp.Or(ctx.Err(), err)
		}
		followed = append(followed, c)
	}
	slices.SortFunc(followed, likeliestFirst)

	var clusters []*cluster
	for _, c := range followed {
		isPart := slices.ContainsFunc(followed, func(other *cluster) bool { return other != c && p.isPartOf(c, other) })
		if !isPart && (c.evidence == bootstrapped || p.belongsBeside(c, clusters)) {
			clusters = append(clusters, c)
		}
	}
	slices.SortFunc(clusters, func(a, b *cluster) int { return cmp.Compare(a.dir, b.dir) })
	return clusters, nil
}

// isPartOf reports whether c is no cluster of its own on account of another.
func (s *survey) isPartOf(c, other *cluster) bool {
	switch {
	case c.evidence == bootstrapped:
		return other.evidence == bootstrapped && s.builds(other, c) && !s.builds(c, other)
	case other.evidence == bootstrapped:
		// A directory that leads to a bootstrapped cluster only holds the root for it.
		return s.reaches(other, c) || s.builds(c, other)
	}
	return s.reaches(other, c) && (!s.reaches(c, other) || likeliestFirst(other, c) < 0)
}

// belongsBeside tells a cluster from a tree that is no longer applied, such as an app that has been commented out.
// clusters are those that are likelier.
func (s *survey) belongsBeside(c *cluster, clusters []*cluster) bool {
	segments := strings.Split(c.dir, "/")
	isAlike := slices.ContainsFunc(clusters, func(other *cluster) bool { return differInOne(segments, strings.Split(other.dir, "/")) })
	switch {
	case len(clusters) == 0:
		return c.hasTree
	case liesAmongApps(c.dir, clusters):
		return false
	case c.evidence == holdsItsRoot:
		return true
	case slices.ContainsFunc(segments, isSharedName):
		return false
	case !c.hasTree:
		return isAlike && isInClusters(c.dir)
	}
	return isAlike || slices.Contains(segments, "clusters") || clusters[0].evidence == holdsKustomizations
}

func differInOne(a, b []string) bool {
	differences := 0
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			differences++
		}
	}
	return len(a) == len(b) && differences == 1
}

// liesAmongApps reports whether, going up from dir, one meets what clusters apply before one meets a cluster beside it.
func liesAmongApps(dir string, clusters []*cluster) bool {
	for dir = path.Dir(dir); ; dir = path.Dir(dir) {
		if slices.ContainsFunc(clusters, func(c *cluster) bool { return c.dir != dir && tree.Within(dir, c.dir) }) {
			return false
		}
		for _, c := range clusters {
			for name := range c.shipped {
				if tree.Within(dir, name) {
					return true
				}
			}
		}
		if dir == "." {
			return false
		}
	}
}
