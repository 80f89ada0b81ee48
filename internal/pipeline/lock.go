package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/report"
)

// LockOptions says which pins move. Without Update, only missing ones are added.
type LockOptions struct {
	Update bool
	// Only limits Update to these sources, URLs of vendored remotes, or "flux".
	Only []string
}

func (o LockOptions) moves(k lock.Key) bool {
	return o.Update && (len(o.Only) == 0 || slices.ContainsFunc(o.Only, func(name string) bool { return names(name, k) }))
}

func names(name string, k lock.Key) bool {
	return name == k.Source || k.Source == "" && (name == k.URL || name == fluxPin && isFlux(k))
}

func isFlux(k lock.Key) bool { return k.Source == "" && strings.HasPrefix(k.Selector, fluxPin+"=") }

// checkOthersStay refuses to replace a pin that Only leaves out, because its URL or
// selector was edited. Vendored remotes may come and go: a moved source can name others.
func (o LockOptions) checkOthersStay(before, after []lock.Entry) error {
	if len(o.Only) == 0 {
		return nil
	}
	has := func(entries []lock.Entry, k lock.Key) bool {
		return slices.ContainsFunc(entries, func(e lock.Entry) bool { return e.Key == k })
	}
	var errs []error
	for _, e := range after {
		replaces := func(old lock.Entry) bool {
			return !has(after, old.Key) && (e.Source != "" && old.Source == e.Source || isFlux(e.Key) && isFlux(old.Key))
		}
		if !o.moves(e.Key) && !has(before, e.Key) && slices.ContainsFunc(before, replaces) {
			name := cmp.Or(e.Source, fluxPin)
			errs = append(errs, report.Errorf(report.RuleLock, report.Place{},
				"the URL or selector of %s was edited, so its pin would move too", name).
				Fix("add %s to the names after --update, or undo the edit", name))
		}
	}
	return errors.Join(errs...)
}

// Lock writes the config's lock. It composes every artifact, which is how
// remote bases come to light, and writes nothing unless all of that works.
func Lock(ctx context.Context, req Request, opts LockOptions) *report.Report {
	old := req.Remotes.Lock
	req.Checks.Off, req.Remotes.Lock = true, old.Rewrite(opts.moves)
	r := start(req)
	return r.finish(r.writeLock(ctx, old, opts))
}

func (r *run) writeLock(ctx context.Context, old *lock.Lock, opts LockOptions) error {
	selected, err := r.selectArtifacts(ctx, nil)
	if err != nil {
		return err
	}
	r.assemble(ctx, selected)
	if r.failed() {
		return nil
	}
	entries := r.Remotes.Lock.Used()
	for _, name := range opts.Only {
		if !slices.ContainsFunc(entries, func(e lock.Entry) bool { return names(name, e.Key) }) {
			err := report.Errorf(report.RuleUsage, report.Place{}, "nothing that can be pinned is named %q", name).
				Fix("give the name of a remote source that an artifact uses, a vendored remote's URL, or flux")
			if near := report.Nearest(name, slices.Sorted(maps.Keys(r.Config.Sources))); near != "" && near != name {
				err = err.Fix("did you mean %q?", near)
			}
			r.fail(err)
		}
	}
	// Where a URL has variables, other CI jobs give them other values. Their entries stay, though this run did not use them.
	for _, e := range old.Entries() {
		if r.Config.Sources[e.Source].HasVariableURL && !slices.ContainsFunc(entries, func(used lock.Entry) bool { return sameInput(used, e) }) {
			entries = append(entries, e)
		}
	}
	r.fail(opts.checkOthersStay(old.Entries(), entries))
	if r.failed() {
		return nil
	}
	if err := lock.Write(lock.PathFor(r.Config.File), entries); err != nil {
		return err
	}
	// The report of a written lock lists its entries, and no artifacts.
	r.results = results{lockChanges: comparePins(old.Entries(), entries)}
	return nil
}

func sameInput(a, b lock.Entry) bool {
	return a.URL == b.URL && a.Source == b.Source && (a.Source != "" || a.Selector == b.Selector)
}

func comparePins(before, after []lock.Entry) []report.Pin {
	var pins []report.Pin
	for _, e := range after {
		pin := report.Pin{Source: e.Source, URL: e.URL, Status: "added", Revision: e.Revision()}
		if i := slices.IndexFunc(before, func(b lock.Entry) bool { return sameInput(b, e) }); i >= 0 {
			if pin.Status = "unchanged"; before[i].Revision() != pin.Revision {
				pin.Status, pin.PreviousRevision = "moved", before[i].Revision()
			}
		}
		pins = append(pins, pin)
	}
	for _, e := range before {
		if !slices.ContainsFunc(after, func(a lock.Entry) bool { return sameInput(a, e) }) {
			pins = append(pins, report.Pin{Source: e.Source, URL: e.URL, Status: "removed", PreviousRevision: e.Revision()})
		}
	}
	return pins
}
