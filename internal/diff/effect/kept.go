package effect

import (
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Kept returns the objects of before that Flux leaves with no owner, and those that wait for a suspended owner to delete
// them. It is much cheaper than Of, since it validates no update.
func Kept(before, after *cluster.Set) (orphaned, deferred map[*cluster.Object]bool) {
	orphaned, deferred = map[*cluster.Object]bool{}, map[*cluster.Object]bool{}
	for _, f := range forecast(before, after, (*simulation).reconcileAll) {
		for _, e := range f.Effects {
			orphaned[e.Held] = e.Kind == report.EffectOrphan
		}
		for _, o := range f.Deferred {
			deferred[o] = true
		}
	}
	return orphaned, deferred
}
