package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// guardedArtifact is a plan that the guards have judged.
type guardedArtifact struct {
	*plannedArtifact
	guarded push.Guarded
	// fileCount is that of the version that the tags will hold.
	fileCount int
}

// successor is the version that a plan's tags will hold.
type successor struct {
	*plannedArtifact
	content *compose.Result
	// evaluate follows its pins. It is called only if a version is replaced.
	evaluate func() (*cluster.Set, error)
	// olderRemedy is the advice for a manifest that is of a later commit.
	olderRemedy string
}

func (a *plannedPush) successor() *successor {
	return &successor{a.plannedArtifact, a.packed.content, a.packed.evaluation, guard.FromRun}
}

// guardPushes is guard for what the run has packed.
func (r *run) guardPushes(ctx context.Context, planned []*plannedPush, leave guard.Leave) []*guardedArtifact {
	successors := make([]*successor, len(planned))
	moves := map[string]bool{}
	for _, a := range planned {
		moves[a.spec.Name] = slices.ContainsFunc(a.plan.Replaced, func(h push.Held) bool { return len(a.spec.Tags) > 0 && slices.Contains(h.Tags, a.spec.Tags[0]) })
	}
	for i, a := range planned {
		a.plan.FollowsChange = slices.ContainsFunc(a.pins, func(name string) bool { return moves[name] })
		successors[i] = a.successor()
	}
	r.warnOfDirty(planned)
	return r.guard(ctx, successors, leave)
}

// guard judges each plan. Pinned artifacts come first, so that what is said of one is not said again of its root.
func (r *run) guard(ctx context.Context, all []*successor, leave guard.Leave) []*guardedArtifact {
	var guarded []*guardedArtifact
	named := map[string][]kube.ID{}
	for level := 0; len(all) > 0; level++ {
		isLater := func(a *successor) bool { return a.plan.Level > level }
		judged := runPureStage(ctx, r, downloadWorkers, slices.DeleteFunc(slices.Clone(all), isLater), func(a *successor) (*guardedArtifact, error) {
			policy := r.policyFor(a.spec, leave)
			policy.OlderRemedy, policy.Named = a.olderRemedy, namedIn(a.pins, named)
			policy.GoesBack = r.goesBack(ctx)
			read := func(ctx context.Context, held push.Held) (guard.Change, error) { return r.changeFrom(ctx, a, held) }
			return &guardedArtifact{a.plannedArtifact, push.Guard(ctx, r.Remotes.Registry, a.plan, policy, read), a.content.Files.Len()}, nil
		})
		for _, a := range judged {
			named[a.spec.Name] = a.guarded.Verdict().Named
		}
		guarded = append(guarded, judged...)
		all = slices.DeleteFunc(all, func(a *successor) bool { return !isLater(a) })
	}
	return inSelectionOrder(guarded)
}

// namedIn returns the objects that the verdicts on some artifacts have named.
func namedIn(artifacts []string, named map[string][]kube.ID) map[kube.ID]bool {
	all := map[kube.ID]bool{}
	for _, name := range artifacts {
		for _, id := range named[name] {
			all[id] = true
		}
	}
	return all
}

// policyFor returns what the guards hold an artifact to. Switching the checks off lifts no guard, but `immutable` is a check.
func (r *run) policyFor(spec config.Artifact, leave guard.Leave) guard.Policy {
	isPinned := slices.ContainsFunc(r.selectedAbout(spec.Name), func(a *selectedArtifact) bool { return a.isPinned })
	return guard.Policy{Leave: leave, Config: spec, IsPinned: isPinned, Adjust: func(findings []report.Finding) []report.Finding {
		return r.adjust(spec, slices.DeleteFunc(findings, func(f report.Finding) bool { return f.Rule == report.RuleImmutable && !r.isChecked(spec) }))
	}}
}

// changeFrom downloads and evaluates a version that a plan replaces.
func (r *run) changeFrom(ctx context.Context, a *successor, held push.Held) (guard.Change, error) {
	before, err := r.readPublished(ctx, a.selectedArtifact, held.Digest, a.content)
	if err != nil {
		return guard.Change{}, err
	}
	after, err := a.evaluate()
	warnings := slices.Concat(before.warnings, pack.PathsWarning(a.spec.Repository.WithTag(held.Tags[0]).URL(), held.Annotations))
	return guard.Change{Before: before.set, After: after, Counted: before.asSplit, Warnings: warnings}, err
}

// promoted downloads the version that is promoted.
func (r *run) promoted(ctx context.Context, a *plannedPromotion) (*successor, error) {
	promoted, err := r.fetchUsable(ctx, a.spec.Repository.WithDigest(a.plan.Digest))
	if err != nil {
		return nil, err
	}
	content := promoted.Consumed(r.specFor(ctx, a.selectedArtifact, promoted)).Content
	next := &successor{plannedArtifact: a.plannedArtifact, content: content, olderRemedy: guard.FromRun}
	if maps.Equal(a.plan.ManifestAnnotations(), a.plan.Annotations) {
		next.olderRemedy = guard.FromManifest
	}
	next.evaluate = func() (*cluster.Set, error) {
		version, err := r.readPublished(ctx, a.selectedArtifact, a.plan.Digest, nil)
		return version.set, err
	}
	return next, nil
}

// checkUsable fails unless a cluster could unpack the manifest of each plan.
func (r *run) checkUsable(ctx context.Context, plans []*push.Plan) error {
	errs := make([]error, len(plans))
	var g errgroup.Group
	g.SetLimit(downloadWorkers)
	for i, p := range plans {
		g.Go(func() error {
			_, errs[i] = r.fetchUsable(ctx, p.Repository.WithDigest(p.Digest))
			return nil
		})
	}
	_ = g.Wait() // The errors are in errs.
	return errors.Join(errs...)
}

// fetchUsable downloads an artifact that is about to be tagged or signed, and
// fails unless a cluster could unpack it.
func (r *run) fetchUsable(ctx context.Context, ref ociref.Ref) (*published.Artifact, error) {
	a, err := r.download(ctx, ref)
	if err == nil && !a.Gzipped {
		err = fmt.Errorf("the layer of %s is not a tar+gzip archive", ref.URL())
	}
	if err != nil && !report.IsRemote(err) && !report.IsLimit(err) && ctx.Err() == nil {
		return nil, report.Errorf(report.RuleArchive, report.Place{}, "a broken artifact is not promoted: %s", err.Error()).
			Fix("promote another version, or push this one again")
	}
	return a, err
}
