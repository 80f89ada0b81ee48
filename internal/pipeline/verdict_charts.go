package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/chart"
)

// keptOutcome is what the cache holds of a check. No key can cover the charts, which may change under their names.
// So the outcome lists those that it rests on, and counts only while their sources give the same ones.
type keptOutcome[T any] struct {
	Outcome T
	Charts  []chart.Use
	// Artifacts has, for each of Charts, the name of the artifact that its source stands for, or "".
	// That depends on the run's tags, which keys leave out too.
	Artifacts []string
}

// witnessOf returns the provider of charts for all evaluations of a.
func (r *run) witnessOf(a *cluster.Artifact) *chart.Witness {
	witness, _ := r.witnesses.Get(a, func() (*chart.Witness, error) { return r.charts.Witness(), nil })
	return witness
}

// offerOutcome keeps what a check of sets has found, unless their releases forbid that.
func offerOutcome[T any](r *run, key string, outcome T, resolve cluster.Resolver, sets ...*cluster.Set) {
	witnesses := make([]*chart.Witness, len(sets))
	for i, set := range sets {
		witnesses[i] = r.witnessOf(set.Artifact)
	}
	if uses, mayKeep := chart.Uses(witnesses...); mayKeep {
		cache.Offer(r.Remotes.Cache, key, keptOutcome[T]{outcome, uses, r.artifactsBehind(uses, resolve)})
	}
}

// recallOutcome returns what offerOutcome kept, and whether that still holds.
func recallOutcome[T any](ctx context.Context, r *run, key string, resolve cluster.Resolver) (T, bool) {
	kept, ok := cache.Recall[keptOutcome[T]](r.Remotes.Cache, key)
	return kept.Outcome, ok && slices.Equal(kept.Artifacts, r.artifactsBehind(kept.Charts, resolve)) && r.charts.Confirm(ctx, kept.Charts)
}

func (r *run) artifactsBehind(uses []chart.Use, resolve cluster.Resolver) []string {
	names := make([]string, len(uses))
	for i, use := range uses {
		if use.Kind != flux.KindOCIRepository || resolve == nil {
			continue
		}
		if a := resolve(flux.ReadOCIRepository(r.charts.SpecOf(use))); a != nil {
			names[i] = a.Config.Name
		}
	}
	return names
}
