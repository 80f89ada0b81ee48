package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Diff compares the selected artifacts with what their watched tags hold, or
// with tag unless that is "". It only reads. The report has a Diff unless it failed.
func Diff(ctx context.Context, req Request, tag string) *report.Report {
	r := start(req)
	r.dryRun = true
	r.compareWithPublished()
	return r.finish(r.diffWithTag(ctx, tag))
}

func (r *run) diffWithTag(ctx context.Context, tag string) error {
	selected, err := r.selectPublishable(ctx, tagList(tag), "")
	if err != nil {
		return err
	}
	planned := r.assembleAndPlan(ctx, selected)
	successors := make([]*successor, len(planned))
	for i, a := range planned {
		successors[i] = a.successor()
	}
	return r.diffSuccessors(ctx, successors)
}

// DiffFrom shows what promoting the tag from would change. It builds nothing, and is otherwise as Diff.
func DiffFrom(ctx context.Context, req Request, from, tag string) *report.Report {
	r := start(req)
	r.dryRun = true
	return r.finish(r.diffPromotion(ctx, from, tag))
}

func (r *run) diffPromotion(ctx context.Context, from, tag string) error {
	selected, err := r.selectPublishable(ctx, tagList(tag), from)
	if err != nil {
		return err
	}
	if r.promotions, _, err = r.planPromotions(ctx, selected, Origin{Tag: from}); err != nil {
		return err
	}
	for _, a := range r.promotions {
		r.warnIfPinned(a.spec.Name, r.promotions)
	}
	promoted := runPureStage(ctx, r, downloadWorkers, r.promotions, func(a *plannedPromotion) (*successor, error) { return r.promoted(ctx, a) })
	return r.diffSuccessors(ctx, promoted)
}

func tagList(tag string) []string {
	if tag == "" {
		return nil
	}
	return []string{tag}
}

// diffSuccessors compares each version with the one that clusters would leave for it, unless the run has failed.
func (r *run) diffSuccessors(ctx context.Context, successors []*successor) error {
	if r.failed() {
		return nil
	}
	advance := r.Progress.Stage("Reading", len(successors), "artifact")
	r.compared = runPureStage(ctx, r, downloadWorkers, successors, func(a *successor) (*comparedArtifact, error) {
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
	var guards []report.Finding
	r.guarded = r.guard(ctx, successors, guard.Leave{})
	for _, a := range r.guarded {
		guards = append(guards, about(a.spec.Name, a.guarded.Verdict().Findings)...)
	}
	return r.recordDiff(ctx, pairs, guards)
}

// recordDiff compares the pairs, and all that they pin. guards is what a push would find.
func (r *run) recordDiff(ctx context.Context, pairs []diff.Pair, guards []report.Finding) (err error) {
	if r.diff, err = diff.Compare(ctx, followPins(pairs), r.Parser); err == nil {
		r.diff.Guards = guards
	}
	return err
}

// about returns a copy of findings that names the artifact.
func about(artifact string, findings []report.Finding) []report.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Artifact = artifact
	}
	return findings
}

// comparedArtifact has what clusters hold of a planned artifact, and what they would hold.
type comparedArtifact struct {
	*plannedArtifact
	versions diff.Pair
}

// compare evaluates both versions of a planned artifact. It downloads the published one only if that differs.
// That is the first tag's, unless clusters follow a range and would leave another tag for a new one.
func (r *run) compare(ctx context.Context, a *successor) (*comparedArtifact, error) {
	after, err := a.evaluate()
	if err != nil {
		return nil, err
	}
	previous := a.plan.PreviousDigest
	left, err := push.Superseded(ctx, r.Remotes.Registry, a.spec.Repository, a.plan.Tags, a.spec.Flux.Source.OCIRepository())
	if err != nil {
		return nil, err
	} else if left != nil {
		previous = left.Digest
	}
	versions := diff.Pair{Name: a.spec.Name, After: after}
	switch previous {
	case "":
	case a.plan.Digest:
		versions.Before = versions.After
	default:
		var before publishedVersion
		before, err = r.readPublished(ctx, a.selectedArtifact, previous, a.content)
		versions.Before = before.set
	}
	return &comparedArtifact{a.plannedArtifact, versions}, err
}

// DiffOrCheck is Diff for a fork's pull request whose base cannot be had. If the diff fails only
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
		Fix("to compare with the base commit, check the repository out with its history: fetch-depth: 0"))
	return r.finish(err)
}
