package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// guard judges each manifest that the job's plan takes a tag from.
func (r *run) guard(ctx context.Context, j *job, opts Publishing) error {
	next, err := r.nextVersion(ctx, j)
	if err != nil {
		return err
	}
	for _, held := range j.plan.Replaced {
		tag := j.spec.Repository.WithTag(held.Tag)
		if !opts.AllowOlder {
			j.guardOlder(tag, held)
		}
		a, err := published.Fetch(ctx, r.Remotes.Registry, j.spec.Repository.WithDigest(held.Digest), "")
		broken := err != nil && !report.IsRemote(err) && ctx.Err() == nil
		var losses []guard.Loss
		if err == nil {
			j.findings = append(j.findings, pack.PathsWarning(tag.URL(), a.Annotations)...)
			exact, asSplit := a.Before(j.knownSpec(), next.Composed)
			losses, err = guard.Losses(ctx, guard.Version{Composed: asSplit.Composed(j.knownSpec()), Build: j.builder(exact)}, next)
		}
		// It must be possible to replace a broken artifact. One that is past a
		// limit may be sound, and so takes the flag that lifts this guard.
		switch limited := report.IsLimit(err); {
		case limited && !opts.AllowDelete:
			return fmt.Errorf("cannot tell what %s loses, so replacing it takes --allow-delete: %w", tag.URL(), err)
		case limited || broken:
			j.findings = append(j.findings, report.Warningf(report.RuleDelete, report.Place{}, "cannot tell what %s loses: %v", tag.URL(), err))
		case err != nil:
			return err
		}
		for _, loss := range losses {
			j.findings = append(j.findings, loss.Finding(tag, j.spec.Check.MaxDelete, opts.AllowDelete))
			for _, name := range loss.Gone {
				if gone := (report.Deleted{Kind: loss.Kind, Name: name}); !slices.Contains(j.entry.Deleted, gone) {
					j.entry.Deleted = append(j.entry.Deleted, gone)
				}
			}
		}
	}
	return nil
}

func (j *job) guardOlder(tag ociref.Ref, held push.Held) {
	remedy, kept := guard.FromRun, j.plan.ManifestAnnotations()
	if j.composed == nil && maps.Equal(kept, j.plan.Annotations) {
		remedy = guard.FromManifest
	}
	j.fail(guard.Older(tag, held.Annotations, j.plan.Annotations, remedy))
	j.findings = append(j.findings, guard.Reverted(tag, held.Annotations, j.plan.Annotations, kept)...)
}

// nextVersion returns what the job's tags will hold.
func (r *run) nextVersion(ctx context.Context, j *job) (guard.Version, error) {
	if j.composed != nil {
		return guard.Version{Composed: j.composed, Build: func(ctx context.Context) (check.Result, error) {
			return check.Run(ctx, j.spec, j.composed, nil)
		}}, nil
	}
	a, err := r.applicable(ctx, j.spec.Repository.WithDigest(j.plan.Digest))
	if err != nil {
		return guard.Version{}, err
	}
	j.entry.Files = a.Files.Len()
	return guard.Version{Composed: a.Composed(j.knownSpec()), Build: j.builder(a)}, nil
}

// applicable downloads an artifact that is about to be tagged or signed, and
// fails unless a cluster could unpack it.
func (r *run) applicable(ctx context.Context, ref ociref.Ref) (*published.Artifact, error) {
	a, err := published.Fetch(ctx, r.Remotes.Registry, ref, "")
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
func (j *job) knownSpec() *config.Artifact {
	if len(j.spec.Include) == 0 {
		return nil
	}
	return &j.spec
}

func (j *job) builder(a *published.Artifact) func(context.Context) (check.Result, error) {
	return func(ctx context.Context) (check.Result, error) { return a.Build(ctx, j.knownSpec()) }
}
