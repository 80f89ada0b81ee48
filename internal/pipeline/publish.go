package pipeline

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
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

// downloadWorkers is how many published artifacts are read at once.
const downloadWorkers = 16

// publish takes planned jobs through the guards to their tags. pinned are
// published manifests that get no tag, and that are signed before any tag moves.
func (r *run) publish(ctx context.Context, jobs []*job, opts Publishing, pinned ...*push.Plan) {
	var g errgroup.Group
	g.SetLimit(downloadWorkers)
	for _, j := range jobs {
		g.Go(func() error {
			j.entry.Commit = guard.CommitOf(j.plan.Annotations)
			j.fail(r.guard(ctx, j, opts))
			return nil
		})
	}
	broken := make([]error, len(pinned))
	for i, p := range pinned {
		g.Go(func() error {
			_, broken[i] = r.applicable(ctx, p.Repository.WithDigest(p.Digest))
			return nil
		})
	}
	_ = g.Wait() // the errors are in the jobs and in broken
	if err := errors.Join(broken...); err != nil {
		r.adopt(jobs, nil, err)
	}
	plans := make([]*push.Plan, len(jobs))
	for i, j := range jobs {
		if plans[i] = j.plan; report.HasErrors(j.findings) {
			j.entry.Status = report.Failed
		}
		r.report.Add(j.spec.Name, j.findings...)
	}
	if r.report.Failed() {
		return
	}
	if !opts.DryRun {
		warnings, err := push.SignPinned(ctx, r.Remotes.Registry, pinned, opts.Signer)
		if r.report.Add("", warnings...); err != nil {
			r.adopt(jobs, nil, err)
			return
		}
		advance := r.Progress.Stage("Publishing", len(plans), "artifact")
		r.report.Fail(push.Apply(ctx, r.Remotes.Registry, plans, opts.Signer, func(*push.Plan) { advance() }))
	}
	for _, j := range jobs {
		j.entry.Status, j.entry.Signed = report.Status(j.plan.Status), j.plan.Signed
		r.report.Add(j.spec.Name, j.plan.SignerWarnings...)
	}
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
