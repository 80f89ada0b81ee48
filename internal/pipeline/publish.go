package pipeline

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/guard"
	"github.com/fluxpack/fluxpack/internal/published"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Publishing is what push and promote share.
type Publishing struct {
	// Tags replace those of the config. Captures fill them.
	Tags []string
	// DryRun stops after planning and the guards, which only read.
	DryRun                  bool
	AllowOlder, AllowDelete bool
	// Signer may be nil.
	Signer push.Signer
}

// guardWorkers is sized for downloads.
const guardWorkers = 16

// publish takes planned jobs through the guards to their tags.
func (r *run) publish(ctx context.Context, jobs []*job, opts Publishing) {
	var g errgroup.Group
	g.SetLimit(guardWorkers)
	for _, j := range jobs {
		g.Go(func() error {
			j.fail(r.guard(ctx, j, opts))
			return nil
		})
	}
	_ = g.Wait() // the errors are in the jobs
	plans := make([]*push.Plan, len(jobs))
	for i, j := range jobs {
		if plans[i] = j.plan; diag.HasErrors(j.findings) {
			j.entry.Status = report.Failed
		}
		r.report.Add(j.spec.Name, j.findings...)
	}
	if r.report.Failed() {
		return
	}
	if !opts.DryRun {
		advance := r.Progress.Stage("Publishing", len(plans), "artifact")
		r.report.Fail(push.Apply(ctx, r.Remotes.Registry, plans, opts.Signer, func(*push.Plan) { advance() }))
	}
	for _, j := range jobs {
		j.entry.Status, j.entry.Signed = report.Status(j.plan.Status), j.plan.Signed
		r.report.Add(j.spec.Name, j.plan.SignerWarnings...)
	}
}

// guard judges each manifest that the job's plan takes a tag from.
func (r *run) guard(ctx context.Context, j *job, opts Publishing) error {
	var next *guard.Version
	for _, held := range j.plan.Replaced {
		tag := j.spec.Repository.WithTag(held.Tag)
		if !opts.AllowOlder {
			j.fail(guard.Older(tag, held.Annotations, j.plan.Annotations))
		}
		before, err := r.version(ctx, j, held.Digest)
		if err == nil && next == nil {
			next, err = r.nextVersion(ctx, j)
		}
		// What fluxpack cannot unpack, Flux has not applied either.
		if err != nil && !diag.IsRemote(err) && ctx.Err() == nil {
			j.findings = append(j.findings, diag.Warningf(guard.RuleDelete, diag.Place{}, "cannot tell what %s loses: %v", tag.URL(), err))
			continue
		}
		var losses []guard.Loss
		if err == nil {
			losses, err = guard.Losses(ctx, *before, *next)
		}
		if err != nil {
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

func (r *run) version(ctx context.Context, j *job, digest string) (*guard.Version, error) {
	a, err := published.Fetch(ctx, r.Remotes.Registry, j.spec.Repository.WithDigest(digest), "")
	if err != nil {
		return nil, err
	}
	var spec *config.Artifact
	if len(j.spec.Include) > 0 { // else it is known by its address alone
		spec = &j.spec
	}
	return &guard.Version{Composed: a.Composed(spec), Build: func(ctx context.Context) (check.Result, error) { return a.Build(ctx, spec) }}, nil
}

func (r *run) nextVersion(ctx context.Context, j *job) (*guard.Version, error) {
	if j.composed == nil {
		return r.version(ctx, j, j.plan.Digest)
	}
	return &guard.Version{Composed: j.composed, Build: func(ctx context.Context) (check.Result, error) {
		if j.checked != nil {
			return *j.checked, nil
		}
		return check.Run(ctx, j.spec, j.composed, nil)
	}}, nil
}

// adopt gives jobs their plans, or marks them all failed.
func (r *run) adopt(jobs []*job, plans []*push.Plan, err error) {
	failed := r.report.Fail(err)
	for i, j := range jobs {
		if failed {
			j.entry.Status = report.Failed
			continue
		}
		j.plan, j.entry.PreviousDigest, j.entry.Tags = plans[i], plans[i].PreviousDigest, plans[i].Tags
		j.setDigest(j.plan.Digest)
		r.report.Add(j.spec.Name, j.plan.Warnings...)
	}
}
