package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// guardedArtifact is a plan that the guards have judged. No other value can be published.
type guardedArtifact struct {
	*plannedArtifact
	// fileCount is that of the version that the tags will hold.
	fileCount int
	deleted   []report.Deleted
	// findings are those of the guards. An error among them stops the whole run from publishing.
	findings []report.Finding
}

// guard compares next, which the plan's tags will hold, with each manifest that loses one of those tags.
// olderRemedy is the advice for a manifest that is of a later commit than next.
func (r *run) guard(ctx context.Context, a *plannedArtifact, next guard.Version, olderRemedy string, opts Publishing) *guardedArtifact {
	g := &guardedArtifact{plannedArtifact: a, fileCount: next.Artifact.Content.Files.Len()}
	for _, held := range a.plan.Replaced {
		tag := a.spec.Repository.WithTag(held.Tag)
		if !opts.AllowOlder {
			err := guard.Older(tag, held.Annotations, a.plan.Annotations, olderRemedy)
			reverted := guard.Reverted(tag, held.Annotations, a.plan.Annotations, a.plan.ManifestAnnotations())
			g.findings = slices.Concat(g.findings, report.Findings(err), reverted)
		}
		losses, warnings, err := r.losses(ctx, a, held, next, opts.AllowDelete)
		g.findings = slices.Concat(g.findings, warnings, report.Findings(err))
		if err != nil {
			break
		}
		for _, loss := range losses {
			g.findings = append(g.findings, loss.Finding(tag, a.spec.Check.MaxDelete, opts.AllowDelete))
			for _, name := range loss.Gone {
				gone := report.Deleted{Kind: loss.Kind, Name: name}
				if !slices.Contains(g.deleted, gone) {
					g.deleted = append(g.deleted, gone)
				}
			}
		}
	}
	return g
}

// losses downloads the manifest that a tag holds, and returns what it has and next lacks.
func (r *run) losses(
	ctx context.Context, a *plannedArtifact, held push.Held, next guard.Version, allowDelete bool,
) (losses []guard.Loss, warnings []report.Finding, _ error) {
	tag, spec := a.spec.Repository.WithTag(held.Tag).URL(), a.knownSpec()
	current, err := published.Fetch(ctx, r.Remotes.Registry, a.spec.Repository.WithDigest(held.Digest), "", r.Parser)
	broken := err != nil && !report.IsRemote(err) && ctx.Err() == nil
	if err == nil {
		warnings = pack.PathsWarning(tag, current.Annotations)
		exact, asSplit := current.Before(spec, next.Artifact.Content)
		losses, err = guard.Losses(r.version(ctx, asSplit.Consumed(spec), exact.Consumed(spec)), next)
	}
	// It must be possible to replace a broken artifact, so that is only a warning. An artifact that is too large to
	// read may be sound and in use, so replacing it takes --allow-delete.
	limited := report.IsLimit(err)
	switch {
	case limited && !allowDelete:
		return nil, warnings, fmt.Errorf("cannot tell what %s loses, so replacing it takes --allow-delete: %w", tag, err)
	case limited || broken:
		return losses, append(warnings, report.Warningf(report.RuleDelete, report.Place{}, "cannot tell what %s loses: %v", tag, err)), nil
	}
	return losses, warnings, err
}

// guardPromotion downloads the version that is promoted, and guards the plan with it.
func (r *run) guardPromotion(ctx context.Context, a *plannedPromotion, opts Publishing) (*guardedArtifact, error) {
	promoted, err := r.fetchUsable(ctx, a.spec.Repository.WithDigest(a.plan.Digest))
	if err != nil {
		return nil, err
	}
	remedy := guard.FromRun
	if maps.Equal(a.plan.ManifestAnnotations(), a.plan.Annotations) {
		remedy = guard.FromManifest
	}
	consumed := promoted.Consumed(a.knownSpec())
	return r.guard(ctx, a.plannedArtifact, r.version(ctx, consumed, consumed), remedy, opts), nil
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
	a, err := published.Fetch(ctx, r.Remotes.Registry, ref, "", r.Parser)
	if err == nil && !a.Gzipped {
		err = fmt.Errorf("the layer of %s is not a tar+gzip archive", ref.URL())
	}
	if err != nil && !report.IsRemote(err) && !report.IsLimit(err) && ctx.Err() == nil {
		return nil, report.Errorf(report.RuleArchive, report.Place{}, "a broken artifact is not promoted: %s", err.Error()).
			Fix("promote another version, or push this one again")
	}
	return a, err
}

// knownSpec returns nil for an artifact that is known by its address alone.
func (a *selectedArtifact) knownSpec() *config.Artifact {
	if len(a.spec.Include) == 0 {
		return nil
	}
	return &a.spec
}

// version is a published artifact as the guards compare it. They count the paths of counted, and follow the Kustomizations of exact.
func (r *run) version(ctx context.Context, counted, exact *cluster.Artifact) guard.Version {
	evaluate := func() (*cluster.Set, error) { return r.evaluate(ctx, exact, cluster.Options{}) }
	return guard.Version{Artifact: counted, Evaluate: sync.OnceValues(evaluate)}
}
