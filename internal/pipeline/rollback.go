package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Rollback moves tags back by one move, or to the digest or tag to, and holds them. It is a promotion in all else:
// the version is downloaded first, and the guards judge it, but for its being older.
func Rollback(ctx context.Context, req Request, which Tracking, to string, opts Publishing) *report.Report {
	opts.AllowOlder = true
	r := start(req.withLeave(opts))
	r.dryRun = opts.DryRun
	r.setAuthor(history.Rollback)
	return r.finish(r.rollback(ctx, which, to, opts))
}

func (r *run) rollback(ctx context.Context, which Tracking, to string, opts Publishing) error {
	selected, err := r.selectTracked(ctx, which)
	switch {
	case err != nil:
		return err
	case to == "":
		err = r.chooseEarlier(ctx, selected)
	default:
		err = r.chooseNamed(to)
	}
	if err != nil || r.failed() {
		return err
	}
	return r.promoteSelected(ctx, r.selected, Origin{}, opts)
}

// chooseNamed gives the one selected artifact the version that --to names.
func (r *run) chooseNamed(to string) error {
	if len(r.selected) != 1 {
		return report.Usagef("--to names a version of one artifact, but %d are selected", len(r.selected)).
			Fix("name the artifact, as in `fluxpack rollback NAME --to DIGEST`")
	}
	return r.selected[0].setFrom(to)
}

// undoable is an artifact with the version that its tag would go back to.
type undoable struct {
	*trackedArtifact
	// to is "" if there is none.
	to string
	// since is the time of the move that would be undone.
	since time.Time
	// isUnfinished says that a killed rollback has recorded this move already.
	isUnfinished bool
}

// chooseEarlier narrows the selection to the artifacts that go back, and gives each its version.
//
// With no name, those are the ones that the last run moved: a quiet app must not go back to what it was months ago.
// After a killed rollback they are the ones that it left, so that running it again takes none back twice.
func (r *run) chooseEarlier(ctx context.Context, selected []*selectedArtifact) error {
	all := runStage(ctx, r, downloadWorkers, r.track(ctx, selected), func(a *trackedArtifact) (*undoable, error) {
		if a.Manifest == nil {
			return &undoable{trackedArtifact: a}, nil
		}
		if to, err := a.Unfinished(ctx); to != "" || err != nil {
			return &undoable{trackedArtifact: a, to: to, isUnfinished: true}, err
		}
		move, _, err := a.Log.Undoable(ctx, a.Digest())
		return &undoable{trackedArtifact: a, to: move.Previous, since: move.Time}, err
	})
	if r.failed() {
		return nil
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(a *undoable) bool { return !a.isUnfinished })
	if len(chosen) == 0 {
		chosen = all
		if len(r.Names) == 0 {
			chosen = lastMoved(all)
		}
	}
	var stuck []*undoable
	for _, a := range chosen {
		a.from = a.to
		if a.to == "" {
			stuck = append(stuck, a)
		}
	}
	if len(stuck) > 0 {
		// A run that added an app can be undone: the root stops pinning the app, whose own tag stays.
		isNamed := func(a *undoable) bool { return slices.Contains(r.Names, a.spec.Name) }
		isFatal := len(stuck) == len(chosen) || slices.ContainsFunc(stuck, isNamed)
		r.add("", nothingBefore(stuck, isFatal))
	}
	if !r.failed() {
		r.narrow(func(a *selectedArtifact) bool {
			return slices.ContainsFunc(chosen, func(c *undoable) bool { return c.selectedArtifact == a && c.to != "" })
		})
	}
	return nil
}

// lastMoved returns the artifacts that the last run moved, of the runs that no rollback has undone.
func lastMoved(all []*undoable) []*undoable {
	// A tag that an undone run created is still there, and must not stand in the way of a second rollback.
	canGoBack := slices.DeleteFunc(slices.Clone(all), func(a *undoable) bool { return a.to == "" })
	if len(canGoBack) > 0 && slices.ContainsFunc(all, func(a *undoable) bool { return a.IsHeld() }) {
		all = canGoBack
	}
	var last time.Time
	for _, a := range all {
		if a.since.After(last) {
			last = a.since
		}
	}
	return slices.DeleteFunc(all, func(a *undoable) bool { return !a.since.Equal(last) })
}

func nothingBefore(stuck []*undoable, isFatal bool) report.Finding {
	const shown = 3
	var tags []string
	for _, a := range stuck {
		tags = append(tags, a.Ref.URL())
	}
	f := report.Findingf(isFatal, report.RuleHistory, report.Place{}, "no earlier version is recorded for %s", report.FirstOf(tags, shown))
	if !isFatal {
		return f.Fix("what the run created stays as it is; the other tags go back")
	}
	f = f.Fix("choose one with --to DIGEST, from `fluxpack list %s --all`", stuck[0].Ref.Repository.URL())
	if stuck[0].spec.KeepsHistory() != config.HistoryOn {
		f.Remedy += "; `version: 2` or `history: true` records moves"
	}
	return f
}
