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
	if r.assemble(ctx, jobs); r.report.Failed() {
		return r.report
	}
	plans, err := r.plan(ctx, jobs)
	if r.report.Fail(err) {
		for _, j := range jobs {
			j.entry.Status = report.Failed
		}
		return r.report
	}
	if !opts.DryRun {
		advance := r.Progress.Stage("Publishing", len(plans), "artifact")
		r.report.Fail(push.Apply(ctx, r.Remotes.Registry, plans, func(*push.Plan) { advance() }))
	}
	for i, plan := range plans {
		j := jobs[i]
		j.entry.Status, j.entry.PreviousDigest = report.Status(plan.Status), plan.PreviousDigest
		j.setDigest(plan.Digest)
		r.report.Add(j.spec.Name, plan.Warnings...)
	}
	return r.report
}

// plan returns one plan per job, in order.
func (r *run) plan(ctx context.Context, jobs []*job) ([]*push.Plan, error) {
	targets := make([]push.Target, len(jobs))
	for i, j := range jobs {
		targets[i] = push.Target{Name: j.spec.Name, Repository: j.spec.Repository, Tags: j.tags, Artifact: j.packed}
	}
	r.Progress.Stage("Comparing", len(jobs), "artifact")
	return push.Prepare(ctx, r.Remotes.Registry, targets)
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
