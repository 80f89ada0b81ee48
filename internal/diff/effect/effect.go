// Package effect foresees what Flux does to the objects of a cluster when one version of an artifact replaces another:
// which it deletes, leaves behind, creates anew or fails to update. Where Flux's controllers race, it foresees the worse
// outcome. It does no I/O.
package effect

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Cause is the edit, or the rule of Flux, behind an effect.
type Cause int

// The causes.
const (
	// Removed means that the object, or an owner above it, is no longer applied.
	Removed Cause = iota
	// Rehashed means that a generated object gets a name with another hash.
	Rehashed
	// Renamed means that the object's owner, or one above it, gets another name.
	Renamed
	// Repointed means that the object's owner gets another path, while the old one stays under another name.
	Repointed
	// Reinstalled means that a release gets another name, namespace or chart.
	Reinstalled
	// Moved means that another owner takes the object over.
	Moved
	// Raced means that the object's owner may apply its old spec to the new content before it gets its new spec.
	Raced
	// Contained means that the object's Namespace or CRD is deleted.
	Contained
	// Refused means that the API server refuses the update.
	Refused
)

// Effect is what happens to one object that a cluster holds.
type Effect struct {
	Kind  report.EffectKind
	ID    kube.ID
	Cause Cause
	// Reason is a clause about "it", the object.
	Reason string
	// Held is the object as the cluster has it, and Next is what takes its place, or nil.
	Held, Next *cluster.Object
	// Faults are what the API server has against an update.
	Faults []apiserver.Fault
}

// Destroys reports whether the object is deleted, for good or not.
func (e *Effect) Destroys() bool {
	return e.Kind == report.EffectDelete || e.Kind == report.EffectRecreate
}

// Forecast is the effects on one cluster.
type Forecast struct {
	// Cluster is the path that holds the cluster's objects, or "" where the artifact describes only one.
	Cluster       string
	Before, After *cluster.Cluster
	// Effects has at most one for each object, the worst first.
	Effects []*Effect
	// Held counts the objects that the cluster holds, and Plumbing those of them that are Kustomizations or sources, and stay.
	Held, Plumbing int
	// Ended has the owners that are deleted for good, and that take their objects along.
	Ended []*cluster.Owner
	// Spared has the owners that are removed from the artifact, and whose objects stay.
	Spared []*cluster.Owner
	// Relocated has the paths whose Kustomization is in no artifact, and is taken to be pointed at another directory.
	Relocated []*cluster.Owner
	// Deferred has the objects that a suspended owner deletes once it is resumed.
	Deferred []*cluster.Object

	ended map[*cluster.Owner]bool
}

// Ends reports whether an owner is among Ended.
func (f *Forecast) Ends(o *cluster.Owner) bool { return f.ended[o] }

// Of returns a forecast for each cluster that before describes. A nil set is nothing.
func Of(before, after *cluster.Set) []*Forecast {
	return forecast(before, after, (*simulation).reconcileAll, (*simulation).update)
}

// forecast takes each cluster through some steps.
func forecast(before, after *cluster.Set, steps ...func(*simulation)) []*Forecast {
	switch {
	case before == nil || before == after:
		return nil
	case after == nil:
		return abandoned(before)
	}
	roots := matchRoots(before, after)
	var forecasts []*Forecast
	for _, f := range pairClusters(before, after, roots) {
		s := newSimulation(f, roots)
		for _, step := range steps {
			step(s)
		}
		forecasts = append(forecasts, s.finish())
	}
	return forecasts
}

// abandoned is the forecast for an artifact that is no longer published. Its tags stay, so nothing is deleted.
func abandoned(before *cluster.Set) []*Forecast {
	var forecasts []*Forecast
	for _, c := range before.Clusters {
		s := newSimulation(&Forecast{Cluster: c.Name, Before: c, After: before.Only(c.Name, func(*cluster.Owner) bool { return false })}, nil)
		for o := range c.Objects() {
			s.orphan(o, "its artifact is no longer published, so clusters keep the last version")
		}
		forecasts = append(forecasts, s.finish())
	}
	return forecasts
}

// Report lists the effects of some forecasts for a report.
func Report(forecasts []*Forecast) []report.Effect {
	var effects []report.Effect
	for _, f := range forecasts {
		for _, e := range f.Effects {
			effects = append(effects, report.Effect{
				Effect: e.Kind, Object: e.ID.String(), Reason: e.Reason, Rehashed: e.Cause == Rehashed, Cluster: f.Cluster,
			})
		}
	}
	return effects
}

// worstFirst orders the kinds of effect.
var worstFirst = []report.EffectKind{report.EffectDelete, report.EffectRecreate, report.EffectFail, report.EffectOrphan}

func rank(e *Effect) int { return slices.Index(worstFirst, e.Kind) }
