package pipeline

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// downloadWorkers is how many published artifacts are read at once.
const downloadWorkers = 16

// stopGrace is the time in which a download that was cancelled removes its temporary files.
const stopGrace = 250 * time.Millisecond

// staged is the value of any stage. Each embeds the value before it, and so the selectedArtifact.
type staged interface{ selection() *selectedArtifact }

// runStage calls stage for each artifact, on that many goroutines, and returns the new values in the same order.
// An artifact for which stage fails has no new value, and the error becomes its finding. Once ctx has ended, no
// further call starts.
func runStage[In staged, Out any](ctx context.Context, r *run, workers int, artifacts []In, stage func(In) (Out, error)) []Out {
	type outcome struct {
		value   Out
		err     error
		started bool
	}
	outcomes := make([]outcome, len(artifacts))
	var g errgroup.Group
	g.SetLimit(workers)
	for i, a := range artifacts {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			value, err := stage(a)
			outcomes[i] = outcome{value, err, true}
			return nil
		})
	}
	r.fail(g.Wait())

	var values []Out
	for i, o := range outcomes {
		if o.started && o.err == nil {
			values = append(values, o.value)
			continue
		}
		r.add(artifacts[i].selection().spec.Name, report.Findings(o.err)...)
		markFailed(r, artifacts[i])
	}
	return values
}

// runPureStage is runStage for a stage that writes no output and to no registry. Parsing, kustomize and compression cannot
// be interrupted, so it does not wait for a call that is still under way shortly after ctx has ended.
func runPureStage[In staged, Out any](ctx context.Context, r *run, workers int, artifacts []In, stage func(In) (Out, error)) []Out {
	patience, giveUp := memo.Outlasting(ctx, stopGrace)
	defer giveUp()
	return runStage(ctx, r, workers, artifacts, func(a In) (Out, error) {
		return memo.Abandonable(patience, func() (Out, error) { return stage(a) })
	})
}

// markFailed gives artifacts the status "failed", whatever stages they had passed.
func markFailed[A staged](r *run, artifacts ...A) {
	for _, a := range artifacts {
		r.stopped = append(r.stopped, a.selection())
	}
}

// inSelectionOrder sorts artifacts that were grouped by level back into the order of the config.
func inSelectionOrder[A staged](artifacts []A) []A {
	return slices.SortedFunc(slices.Values(artifacts), func(a, b A) int { return a.selection().index - b.selection().index })
}
