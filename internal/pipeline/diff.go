package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Diff compares the selected artifacts with what their watched tags hold, or
// with tag unless that is "". It only reads. The report has a Diff unless it failed.
func Diff(ctx context.Context, req Request, tag string) *report.Report {
	r := start(req)
	r.dryRun = true
	return r.finish(r.diffWithTag(ctx, tag))
}

func (r *run) diffWithTag(ctx context.Context, tag string) error {
	var tags []string
	if tag != "" {
		tags = []string{tag}
	}
	selected, err := r.selectPublishable(ctx, tags, "")
	if err != nil {
		return err
	}
	planned := r.assembleAndPlan(ctx, selected)
	if r.failed() {
		return nil
	}
	advance := r.Progress.Stage("Reading", len(planned), "artifact")
	r.compared = runStage(ctx, r, downloadWorkers, planned, func(a *plannedPush) (*comparedArtifact, error) {
		defer advance()
		return r.compare(ctx, a)
	})
	if r.failed() {
		return nil
	}
	pairs := make([]diff.Pair, len(r.compared))
	for i, a := range r.compared {
		pairs[i] = a.versions
	}
	r.guarded = r.guardPushes(ctx, planned, guard.Leave{})
	if r.diff, err = diff.Compare(ctx, pairs, r.Parser); err != nil {
		return err
	}
	for _, a := range r.guarded {
		for _, f := range a.guarded.Verdict().Findings {
			f.Artifact = a.spec.Name
			r.diff.Guards = append(r.diff.Guards, f)
		}
	}
	return nil
}

// comparedArtifact has what the first tag of a planned artifact holds, and what it would hold.
type comparedArtifact struct {
	*plannedArtifact
	versions diff.Pair
}

// compare builds both versions of a planned artifact. It downloads the published one only if that differs.
func (r *run) compare(ctx context.Context, a *plannedPush) (*comparedArtifact, error) {
	after, err := a.packed.evaluation()
	if err != nil {
		return nil, err
	}
	versions := diff.Pair{Name: a.spec.Name, After: after}
	switch a.plan.PreviousDigest {
	case "":
	case a.plan.Digest:
		versions.Before = versions.After
	default:
		var before publishedVersion
		before, err = r.readPublished(ctx, a.selectedArtifact, a.plan.PreviousDigest, a.packed.content)
		versions.Before = before.set
	}
	return &comparedArtifact{a.plannedArtifact, versions}, err
}

// DiffOrCheck is Diff for a fork's pull request, which has no credentials. If the diff fails only
// because a registry denies access, it returns the report of the checks. A dead registry stays a failure.
func DiffOrCheck(ctx context.Context, req Request, tag string) *report.Report {
	rep := Diff(ctx, req, tag)
	otherError := slices.ContainsFunc(rep.Findings, func(f report.Finding) bool {
		return f.Severity == report.SeverityError && f.Cause != report.CauseDenied
	})
	if !rep.Failed() || otherError || req.Checks.Off {
		return rep
	}
	r := start(req)
	err := r.build(ctx, Outputs{})
	r.add("", report.Warningf(report.RuleFork, report.Place{},
		"nothing was compared: a fork's pull request has no credentials and was denied, so this result is that of the checks alone").
		Fix("to see the diff, push the change to a branch of this repository"))
	return r.finish(err)
}
