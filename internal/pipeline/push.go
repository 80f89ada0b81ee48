package pipeline

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

// PushOptions tunes Push.
type PushOptions struct {
	// Tags replace those of the config. Captures fill them.
	Tags []string
	// DryRun stops after planning, which only reads.
	DryRun bool
}

// Push assembles the selected artifacts and publishes them.
func Push(ctx context.Context, req Request, opts PushOptions) *report.Report {
	r := start(req)
	defer r.finish()
	r.report.DryRun = opts.DryRun

	jobs, err := r.selectJobs(ctx, opts.Tags)
	if r.report.Fail(err) || !r.haveURLs(jobs) {
		return r.report
	}
	if r.assemble(ctx, jobs, func(level []*job) { r.plan(ctx, level) }); r.report.Failed() {
		return r.report
	}
	plans := make([]*push.Plan, len(jobs))
	for i, j := range jobs {
		plans[i] = j.plan
	}
	if !opts.DryRun {
		advance := r.Progress.Stage("Publishing", len(plans), "artifact")
		r.report.Fail(push.Apply(ctx, r.Remotes.Registry, plans, func(*push.Plan) { advance() }))
	}
	for _, j := range jobs {
		j.entry.Status = report.Status(j.plan.Status)
	}
	return r.report
}

// plan decides which manifest each job publishes: a kept one, or the built one.
func (r *run) plan(ctx context.Context, jobs []*job) {
	targets := make([]push.Target, len(jobs))
	for i, j := range jobs {
		targets[i] = push.Target{
			Name: j.spec.Name, Repository: j.spec.Repository, Tags: j.tags, UsualTags: j.spec.Tags, Level: j.level, Artifact: j.packed,
		}
	}
	r.Progress.Stage("Comparing", len(jobs), "artifact")
	plans, err := push.Prepare(ctx, r.Remotes.Registry, targets)
	failed := r.report.Fail(err)
	for i, j := range jobs {
		if failed {
			j.entry.Status = report.Failed
			continue
		}
		j.plan, j.entry.PreviousDigest = plans[i], plans[i].PreviousDigest
		j.setDigest(j.plan.Digest)
		r.report.Add(j.spec.Name, j.plan.Warnings...)
	}
}

// haveURLs reports each job that has no repository.
func (r *run) haveURLs(jobs []*job) bool {
	for _, j := range jobs {
		if j.spec.URL == "" {
			r.report.Add(j.spec.Name, diag.Errorf(config.Rule, j.spec.At, "this artifact has no url").
				Fix("add url: oci://HOST/REPOSITORY, or use `fluxpack build`, which needs none").Finding)
		}
	}
	return !r.report.Failed()
}
