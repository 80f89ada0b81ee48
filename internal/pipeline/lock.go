package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/release"
)

// LockOptions says which pins move. Without Update, only missing ones are added.
type LockOptions struct {
	Update bool
	// Only limits Update to these sources, URLs of vendored remotes, or "flux". Each may be a glob.
	Only []string
	// DryRun reports the changes, and writes nothing.
	DryRun bool
}

func (o LockOptions) moves(k lock.Key) bool {
	return o.Update && (len(o.Only) == 0 || slices.ContainsFunc(o.Only, func(name string) bool { return names(name, k) }))
}

func names(glob string, k lock.Key) bool {
	return matchesPin(glob, cmp.Or(k.Source, k.URL)) || isFlux(k) && matchesPin(glob, fluxPin)
}

// matchesPin lets * cross the slashes of a URL. A URL also matches itself, though it may hold the brackets of an IPv6 address.
func matchesPin(glob, name string) bool {
	flat := strings.NewReplacer("/", "\x00")
	ok, _ := path.Match(flat.Replace(glob), flat.Replace(name)) // A malformed glob matches nothing, which is reported.
	return ok || glob == name
}

func isFlux(k lock.Key) bool { return k.Source == "" && strings.HasPrefix(k.Selector, fluxPin+"=") }

// isBumpedFlux reports whether k is an exact version of Flux, from an address for which the lock has some version,
// in a config that allows this.
func (r *run) isBumpedFlux(k lock.Key, locked []lock.Entry) bool {
	defaults, _ := config.DefaultsOf(r.Config.Version)
	return defaults.FluxMayOutrunLock && isFlux(k) && k.Selector != fluxPin+"="+release.Latest &&
		slices.ContainsFunc(locked, func(e lock.Entry) bool { return isFlux(e.Key) && e.URL == k.URL })
}

// checkOthersStay refuses to replace a pin that Only leaves out, because its URL or
// selector was edited. Vendored remotes may come and go: a moved source can name others.
// A bumped version of Flux is in use already, so its pin moves nothing.
func (r *run) checkOthersStay(o LockOptions, before, after []lock.Entry) error {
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
		if !o.moves(e.Key) && !r.isBumpedFlux(e.Key, before) && !has(before, e.Key) && slices.ContainsFunc(before, replaces) {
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
	used := r.Remotes.Lock.Used()
	r.fail(r.unmatchedPins(opts.Only, used))
	var entries []lock.Entry
	var inConfig []report.Pin
	for _, e := range used {
		spec := r.Config.Sources[e.Source]
		if !spec.IsPinned() {
			entries = append(entries, e)
			continue
		}
		pin := report.Pin{Source: e.Source, URL: e.URL, Status: report.PinUnchanged, Revision: e.Revision(), InConfig: true}
		inConfig = append(inConfig, pin)
		if opts.moves(e.Key) {
			r.add("", source.CheckTag(ctx, spec, r.Remotes)...)
		}
	}
	for _, e := range old.Entries() {
		if r.keepsEntry(e, used) {
			entries = append(entries, e)
		}
	}
	r.fail(r.checkOthersStay(opts, old.Entries(), entries))
	if r.failed() {
		return nil
	}
	if !opts.DryRun {
		if err := lock.Write(lock.PathFor(r.Config.File), entries); err != nil {
			return err
		}
	}
	pins := slices.DeleteFunc(comparePins(old.Entries(), entries), func(p report.Pin) bool {
		return p.Status == report.PinUnchanged && r.Config.Sources[p.Source].IsPinned() // listed among inConfig
	})
	// The report of a lock lists its entries, and no artifacts.
	r.results = results{lockChanges: append(pins, inConfig...), dryRun: opts.DryRun}
	return nil
}

// keepsEntry reports whether an entry of the old lock stays, though this run does not record it.
func (r *run) keepsEntry(e lock.Entry, used []lock.Entry) bool {
	spec := r.Config.Sources[e.Source]
	if spec.IsPinned() {
		// Earlier releases wrote such entries, and need them.
		return slices.ContainsFunc(used, func(u lock.Entry) bool { return u.Source == e.Source && u.Selector == e.Selector })
	}
	// Where a URL has variables, other CI jobs give them other values.
	return spec.HasVariableURL && !slices.ContainsFunc(used, func(u lock.Entry) bool { return sameInput(u, e) })
}

// unmatchedPins returns an error for each of globs that names no input.
func (r *run) unmatchedPins(globs []string, used []lock.Entry) error {
	var errs []error
	for _, glob := range globs {
		if slices.ContainsFunc(used, func(e lock.Entry) bool { return names(glob, e.Key) }) {
			continue
		}
		err := report.Errorf(report.RuleUsage, report.Place{}, "nothing that can be pinned is named %q", glob).
			Fix("give the name of a remote source that an artifact uses, a vendored remote's URL, flux, or a glob of these")
		if near := report.Nearest(glob, slices.Sorted(maps.Keys(r.Config.Sources))); near != "" && near != glob {
			err = err.Fix("did you mean %q?", near)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func sameInput(a, b lock.Entry) bool {
	return a.URL == b.URL && a.Source == b.Source && (a.Source != "" || a.Selector == b.Selector)
}

func comparePins(before, after []lock.Entry) []report.Pin {
	var pins []report.Pin
	for _, e := range after {
		pin := report.Pin{Source: e.Source, URL: e.URL, Status: report.PinAdded, Revision: e.Revision()}
		if i := slices.IndexFunc(before, func(b lock.Entry) bool { return sameInput(b, e) }); i >= 0 {
			switch {
			case before[i].Revision() != pin.Revision:
				pin.Status, pin.PreviousRevision = report.PinMoved, before[i].Revision()
			case before[i].Selector != e.Selector: // Until the lock has the new selector, nothing builds.
				pin.Status = report.PinMoved
			default:
				pin.Status = report.PinUnchanged
			}
		}
		pins = append(pins, pin)
	}
	for _, e := range before {
		if !slices.ContainsFunc(after, func(a lock.Entry) bool { return sameInput(a, e) }) {
			pins = append(pins, report.Pin{Source: e.Source, URL: e.URL, Status: report.PinRemoved, PreviousRevision: e.Revision()})
		}
	}
	return pins
}
