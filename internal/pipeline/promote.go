package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Origin says what Promote moves tags to. Exactly one field is set.
type Origin struct {
	// Tag is looked up in the repository of each selected artifact. Captures fill it.
	Tag string
	// Report is an earlier run's. Its artifacts need not be in the config any more.
	Report *report.Report
	// Ref is one artifact, whatever the config says.
	Ref *ociref.Ref
}

// Promote moves tags to manifests that are published already.
func Promote(ctx context.Context, req Request, from Origin, opts Publishing) *report.Report {
	r := start(req.withLeave(opts))
	r.dryRun = opts.DryRun
	r.setAuthor(history.Promote)
	return r.finish(r.promote(ctx, from, opts))
}

func (r *run) promote(ctx context.Context, from Origin, opts Publishing) error {
	selected, err := r.selectPromoted(ctx, from, opts.Tags)
	if err != nil {
		return err
	}
	return r.promoteSelected(ctx, selected, from, opts)
}

// promoteSelected moves the tags of each artifact to what its from field names.
func (r *run) promoteSelected(ctx context.Context, selected []*selectedArtifact, from Origin, opts Publishing) error {
	planned, untagged, err := r.planPromotions(ctx, selected, from)
	if err != nil {
		return err
	}
	r.promotions = planned
	for _, a := range planned {
		r.warnIfPinned(a.spec.Name, planned)
	}

	usable := make(chan error, 1)
	go func() { usable <- r.checkUsable(ctx, untagged) }()
	promoted := runPureStage(ctx, r, downloadWorkers, planned, func(a *plannedPromotion) (*successor, error) { return r.promoted(ctx, a) })
	guarded := r.guard(ctx, promoted, opts.Leave)
	if err := <-usable; err != nil {
		r.fail(err)
		markFailed(r, planned...)
	}
	r.publish(ctx, guarded, untagged, opts)
	return nil
}

// plannedPromotion is a plan to move tags to a manifest that is published already.
type plannedPromotion struct {
	*plannedArtifact
	// pinnedURLs has each digest that the manifest pins, directly or not.
	pinnedURLs []string
}

// planPromotions finds the manifests to promote. untagged has those that they pin, and that get no tag themselves.
//
// An artifact that was selected only because another pins it is left out if its tag does not hold what is pinned.
// Clusters get that artifact by the digest in the other one, so they do not need the tag.
func (r *run) planPromotions(
	ctx context.Context, selected []*selectedArtifact, from Origin,
) (planned []*plannedPromotion, untagged []*push.Plan, _ error) {
	promotions := make([]push.Promotion, len(selected))
	for i, a := range selected {
		promotions[i] = push.Promotion{Target: r.target(a), From: a.from, Optional: from.Tag != "" && !selects(r.Names, a.spec.Name)}
	}
	r.Progress.Stage("Resolving", len(selected), "artifact")
	plans, err := push.PreparePromotions(ctx, r.Remotes.Registry, promotions)
	if err != nil {
		return nil, nil, err
	}
	pins, err := push.ResolvePins(ctx, r.Remotes.Registry, promotions, plans)
	if err != nil {
		return nil, nil, err
	}
	for i, a := range selected {
		plan := plans[i]
		recorded := r.recordPlan(a, plan)
		if plan.Status == push.Absent {
			r.add(a.spec.Name, report.Warningf(report.RulePinned, report.Place{},
				"%s:%s holds nothing that the promoted artifacts pin, so no tag of %s moves", a.spec.Repository.URL(), a.from, a.spec.Name).
				Fix("clusters get what is pinned all the same; to promote that tag too, name %s", a.spec.Name))
			continue
		}
		if a.commit != nil {
			plan.Annotations = guard.WithSources(guard.WithCommit(plan.Annotations, *a.commit), a.reportedSources)
		}
		planned = append(planned, &plannedPromotion{recorded, pins.Of(plan)})
	}
	return planned, pins.Untagged, nil
}

// warnIfPinned warns when another artifact pins the named one by digest, and is not promoted with it: the clusters
// that follow the other artifact do not watch the tag that moves.
func (r *run) warnIfPinned(name string, promoted []*plannedPromotion) {
	pinsIt := func(spec config.Artifact) bool {
		return slices.ContainsFunc(spec.Include, func(in config.Include) bool {
			return in.Pin == config.PinDigest && pinsOf(spec.Name, in.Sync, name)
		})
	}
	if slices.ContainsFunc(promoted, func(other *plannedPromotion) bool { return pinsIt(other.spec) }) {
		return
	}
	for _, t := range r.Config.Artifacts {
		if pinsIt(t.AnyMatch()) {
			r.add(name, report.Warningf(report.RulePinned, t.Of("include"),
				"%s is pinned by digest in %s, so no cluster that follows that one watches its tag", name, t.NamePattern).
				Fix("%s %s to change those clusters", r.author.Action, t.NamePattern))
		}
	}
}
