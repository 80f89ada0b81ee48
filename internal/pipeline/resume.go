package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Resume lifts the holds on tags. It moves none: the next push or promotion does.
func Resume(ctx context.Context, req Request, which Tracking, dryRun bool) *report.Report {
	r := start(req)
	r.dryRun = dryRun
	r.setAuthor(history.Resume)
	selected, err := r.selectTracked(ctx, which)
	if err != nil {
		return r.finish(err)
	}
	r.tracked = r.track(ctx, selected)
	if r.failed() {
		return r.finish(nil)
	}
	held := slices.DeleteFunc(slices.Clone(r.tracked), func(a *trackedArtifact) bool { return !a.IsHeld() })
	if len(held) == 0 {
		r.add("", report.Warningf(report.RuleHeld, report.Place{}, "no selected tag is held").
			Fix("for another tag than the first of each artifact, add --tag"))
	}
	runStage(ctx, r, downloadWorkers, held, func(a *trackedArtifact) (_ *trackedArtifact, err error) {
		a.status = report.Resumed
		if !dryRun {
			err = a.Resume(ctx, r.author)
		}
		return a, err
	})
	return r.finish(nil)
}
