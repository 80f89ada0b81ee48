package pipeline

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// evaluateFleet evaluates each checked artifact with all the others in sight. It does so once per run, and keeps the
// evaluation of the check wherever no further artifact is read. Those that pin others come first.
func (r *run) evaluateFleet(ctx context.Context) []*cluster.Set {
	if r.sets != nil {
		return r.sets
	}
	resolve := resolverOf(r.allTargets())
	checked := inSelectionOrder(r.checked)
	slices.SortStableFunc(checked, func(a, b *checkedArtifact) int { return b.level - a.level })
	r.sets = runStage(ctx, r, runtime.GOMAXPROCS(0), checked, func(a *checkedArtifact) (*cluster.Set, error) {
		set, err := a.evaluation()
		if set != nil && slices.ContainsFunc(set.OpenSources(), func(s flux.OCIRepository) bool { return resolve(s) != nil }) {
			set, err = r.evaluate(ctx, a.consumed, cluster.Options{Resolve: resolve})
		}
		if set != nil {
			return set, nil // A build that passed a limit is an owner that failed, beside others that may have objects.
		}
		return nil, err
	})
	r.findSourcesBeside(ctx, resolve)
	return r.sets
}

// findSourcesBeside evaluates again the artifacts with a release whose source they lack. Another artifact may have it,
// unless that is a cluster of its own.
func (r *run) findSourcesBeside(ctx context.Context, resolve cluster.Resolver) {
	beside := slices.DeleteFunc(slices.Clone(r.sets), (*cluster.Set).HoldsTree)
	lacksSource := func(o *cluster.Owner) bool { return errors.Is(o.Release.Err, cluster.ErrNoSource) }
	var g errgroup.Group
	g.SetLimit(downloadWorkers)
	for i, set := range r.sets {
		if len(r.sets) > 1 && slices.ContainsFunc(set.Releases(), lacksSource) {
			g.Go(func() error {
				if again, _ := r.evaluate(ctx, set.Artifact, cluster.Options{Resolve: resolve, Beside: beside}); again != nil {
					r.sets[i] = again
				}
				return ctx.Err()
			})
		}
	}
	r.fail(g.Wait())
}

// checkFleet runs the rules over whole clusters, once every level has been composed and checked by itself.
func (r *run) checkFleet(ctx context.Context, keys *sops.Keys) {
	byName := map[string]*checkedArtifact{}
	for _, a := range r.checked {
		if r.isChecked(a.spec) {
			byName[a.spec.Name] = a
		}
	}
	if len(byName) == 0 || ctx.Err() != nil {
		return
	}
	findings, err := r.judgeFleet(ctx, keys)
	r.fail(err)
	kept := map[*checkedArtifact][]report.Finding{}
	for _, f := range findings {
		if a := byName[f.Artifact]; a != nil {
			isReported := func(f report.Finding) bool { return hasSameFault(a.findings, f) }
			kept[a] = append(kept[a], slices.DeleteFunc(r.adjust(a.spec, []report.Finding{f}), isReported)...)
		}
	}
	r.markFleet(ctx, kept, keys)
	for _, a := range r.checked {
		if r.add(a.spec.Name, kept[a]...); report.HasErrors(kept[a]) {
			markFailed(r, a)
		}
	}
}

// hasSameFault says whether an artifact's own check has a finding of that rule at that line. A Kustomization of another
// artifact meets the same fault, and words it with its own name.
func hasSameFault(reported []report.Finding, f report.Finding) bool {
	return slices.ContainsFunc(reported, func(own report.Finding) bool {
		return own.Rule == f.Rule && own.Place == f.Place && (own.Severity == f.Severity || own.Excused)
	})
}

// judgeFleet is to all artifacts what judge is to one.
func (r *run) judgeFleet(ctx context.Context, keys *sops.Keys) ([]report.Finding, error) {
	opts := check.Options{Keys: keys, Partial: len(r.checked) < len(r.selected) || r.leftOut}
	key := fleetKey(inSelectionOrder(r.checked), opts.Partial)
	resolve := resolverOf(r.allTargets())
	if key != "" {
		if findings, ok := recallOutcome[keptFindings](ctx, r, key, resolve); ok {
			return findings, nil
		}
	}
	sets, work := r.evaluateFleet(ctx), r.newFleetWork()
	opts.Create = work.create
	findings, err := memo.Abandonable(ctx, func() ([]report.Finding, error) { return check.Fleet(cluster.NewFleet(sets), opts), nil })
	if err == nil {
		work.keep(sets, findings)
	}
	// Whether a source names another artifact depends on this run's tags and digests, which the key leaves out.
	isOpen := len(sets) > 1 && slices.ContainsFunc(r.checked, func(a *checkedArtifact) bool {
		set, _ := a.evaluation()
		return set == nil || len(set.OpenSources()) > 0
	})
	if err == nil && key != "" && !isOpen && !r.failed() && !report.HasErrors(findings) {
		offerOutcome(r, key, keptFindings(findings), resolve, sets...)
	}
	return findings, err
}
