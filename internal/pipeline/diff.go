package pipeline

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Diff compares the selected artifacts with what their watched tags hold, or
// with tag unless that is "". It only reads. The report has a Diff unless it failed.
func Diff(ctx context.Context, req Request, tag string) *report.Report {
	r := start(req)
	defer r.finish()
	r.report.DryRun, r.keepsObjects = true, true

	var tags []string
	if tag != "" {
		tags = []string{tag}
	}
	jobs, err := r.selectJobs(ctx, tags)
	if r.report.Fail(err) || !r.haveURLs(jobs) {
		return r.report
	}
	r.assembleAndPlan(ctx, jobs)
	if r.report.Failed() {
		return r.report
	}

	pairs, errs := make([]diff.Pair, len(jobs)), make([]error, len(jobs))
	advance := r.Progress.Stage("Reading", len(jobs), "artifact")
	var g errgroup.Group
	g.SetLimit(downloadWorkers)
	for i, j := range jobs {
		g.Go(func() error {
			defer advance()
			pairs[i], errs[i] = r.pair(ctx, j)
			return nil
		})
	}
	_ = g.Wait() // the errors are in errs
	for i, j := range jobs {
		j.entry.Status = report.Status(j.plan.Status)
		if errs[i] != nil {
			j.entry.Status = report.Failed
			j.fail(errs[i])
			r.report.Add(j.spec.Name, j.findings...)
		}
	}
	if !r.report.Failed() {
		r.report.Diff, err = diff.Compare(ctx, pairs, r.Remotes.Limits)
		r.report.Fail(err)
	}
	return r.report
}

// pair returns what a planned job's first tag holds, and what it would hold.
func (r *run) pair(ctx context.Context, j *job) (diff.Pair, error) {
	p := diff.Pair{Name: j.spec.Name, After: diff.Version{Files: j.composed.Files}}
	if j.checked == nil {
		result, err := check.Run(ctx, j.spec, j.composed, nil)
		if err != nil {
			return p, err
		}
		j.checked = &result
	}
	p.After.Paths = j.checked.Paths
	var err error
	switch previous := j.plan.PreviousDigest; previous {
	case "":
	case j.plan.Digest:
		p.Before = p.After
	default:
		p.Before, err = fetchVersion(ctx, r.Remotes.Registry, j.spec.Repository.WithDigest(previous), &j.spec, j.composed)
	}
	return p, err
}

// fetchVersion downloads the artifact that next replaces, and builds it.
func fetchVersion(ctx context.Context, client *registry.Client, ref ociref.Ref, spec *config.Artifact, next *compose.Result) (diff.Version, error) {
	a, err := published.Fetch(ctx, client, ref, "")
	if err != nil {
		return diff.Version{}, err
	}
	a, _ = a.Before(spec, next)
	result, err := a.Build(ctx, spec)
	return diff.Version{Files: a.Files, Paths: result.Paths}, err
}
