package pipeline

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Push assembles the selected artifacts and publishes them. Unless changedFrom is
// "", it leaves out those whose content is that of this tag, which captures fill.
func Push(ctx context.Context, req Request, opts Publishing, changedFrom string) *report.Report {
	r := start(req.withLeave(opts))
	r.dryRun, r.repair = opts.DryRun, opts.Repair
	r.setAuthor(history.Push)
	if req.Checks.OnlyNew {
		r.compareWithPublished()
	}
	return r.finish(r.push(ctx, opts, changedFrom))
}

func (r *run) push(ctx context.Context, opts Publishing, changedFrom string) error {
	selected, err := r.selectPublishable(ctx, opts.Tags, changedFrom)
	if err != nil {
		return err
	}
	if opts.KeepGoing {
		r.pushWhatPasses(ctx, selected, opts)
		return nil
	}
	planned := r.assembleAndPlan(ctx, selected)
	if r.failed() {
		return nil
	}
	r.publish(ctx, r.guardPushes(ctx, planned, opts.Leave), nil, opts)
	return nil
}
