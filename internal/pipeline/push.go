package pipeline

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Push assembles the selected artifacts and publishes them. Unless changedFrom is
// "", it leaves out those whose content is that of this tag, which captures fill.
func Push(ctx context.Context, req Request, opts Publishing, changedFrom string) *report.Report {
	r := start(req)
	defer r.finish()
	r.report.DryRun = opts.DryRun

	jobs, err := r.selectJobs(ctx, opts.Tags)
	if r.report.Fail(err) || !r.haveURLs(jobs) {
		return r.report
	}
	if changedFrom != "" && r.report.Fail(fillOrigins(jobs, changedFrom)) {
		return r.report
	}
	r.assembleAndPlan(ctx, jobs)
	if !r.report.Failed() {
		r.publish(ctx, jobs, opts)
	}
	return r.report
}

func (j *job) target() push.Target {
	return push.Target{
		Name: j.spec.Name, Repository: j.spec.Repository, Tags: j.tags, UsualTags: j.spec.Tags, Level: j.level, Artifact: j.packed,
	}
}

// haveURLs reports each job that has no repository.
func (r *run) haveURLs(jobs []*job) bool {
	for _, j := range jobs {
		if j.spec.URL == "" {
			r.report.Add(j.spec.Name, report.Errorf(report.RuleConfig, j.spec.At, "this artifact has no url").
				Fix("add url: oci://HOST/REPOSITORY, or use `fluxpack build`, which needs none").Finding)
		}
	}
	return !r.report.Failed()
}
