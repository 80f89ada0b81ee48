package compose

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// vendorDir holds the copies, beside the kustomization that refers to them.
// Flux's scan for manifests never enters a directory that has a kustomization,
// so it cannot apply them a second time.
const vendorDir = "_vendor"

// maxVendorDepth ends a chain of remotes that never repeats an address.
const maxVendorDepth = 16

// vendorer replaces the remote references of an artifact by copies.
type vendorer struct {
	laid    *layout
	remotes *Remotes
	// sources has the config's sources and the fetched repositories.
	sources map[string]*Source
	// via maps each copied file to the entries of the remotes that led to it.
	via      map[string][]string
	pins     map[string]Pin
	warnings []report.Finding
}

// vendor copies the remotes that the overlays reach, or with a.Vendor those of
// every kustomization, into the draft. Each round handles the references
// that the one before it brought.
func (d *Draft) vendor(ctx context.Context, remotes *Remotes, overlays []overlay) error {
	a, laid, r := d.artifact, d.laid, d.result
	roots := vendorRoots(a, overlays, laid)
	if len(roots) == 0 {
		return nil
	}
	v := vendorer{laid: laid, remotes: remotes, sources: maps.Clone(d.sources), via: map[string][]string{}, pins: map[string]Pin{}}
	for {
		t := newTracer(laid, v.sources, nil)
		for _, dir := range roots {
			t.enterLaid(visit{dir: dir})
		}
		if err := errors.Join(t.err(), v.replaceAll(ctx, t.remotes)); err != nil {
			return err
		}
		if len(t.remotes) == 0 {
			break
		}
	}
	if len(v.pins) == 0 {
		return nil
	}
	r.Vendored = slices.SortedFunc(maps.Values(v.pins), func(a, b Pin) int { return strings.Compare(a.Name, b.Name) })
	r.Warnings = append(r.Warnings, v.warnings...)
	var err error
	if r.Files, err = r.Files.With(slices.Collect(maps.Values(laid.files))...); err != nil {
		return report.Errorf(report.RuleFileName, a.Of("include"), "%w", err)
	}
	return nil
}

func vendorRoots(a config.Artifact, overlays []overlay, laid *layout) []string {
	var roots []string
	for _, o := range overlays {
		roots = append(append(roots, o.dir), o.components...)
	}
	if a.Vendor {
		for name := range laid.files {
			if kustomize.IsKustomization(name) {
				roots = append(roots, path.Dir(name))
			}
		}
	}
	slices.Sort(roots)
	return roots
}

func (v *vendorer) replaceAll(ctx context.Context, links []link) error {
	copies, errs := make([]*fetched, len(links)), make([]error, len(links))
	var group errgroup.Group
	group.SetLimit(readers)
	for i, l := range links {
		group.Go(func() error {
			copies[i], errs[i] = v.remotes.fetch(ctx, l, v.laid.limits)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	for i, l := range links {
		if errs[i] == nil {
			errs[i] = v.replace(l, copies[i])
		}
		if errs[i] != nil {
			errs[i] = report.Locate(fmt.Errorf("cannot vendor a remote of %s: %w", l.Field, errs[i]), l.at)
		}
		if report.IsLimit(errs[i]) {
			return errs[i]
		}
	}
	return errors.Join(errs...)
}

// replace adds the files of f, and points l at them.
func (v *vendorer) replace(l link, f *fetched) error {
	var nowhere report.Place
	chain := append(slices.Clone(v.via[l.holder.Path]), f.entry)
	switch other, known := v.pins[f.pin.Name]; {
	case slices.Contains(chain[:len(chain)-1], f.entry):
		return report.Errorf(report.RuleVendor, nowhere, "these remotes make a cycle: %s", strings.Join(chain, " -> ")).
			Fix("remove one reference of the cycle")
	case len(chain) > maxVendorDepth:
		return report.Errorf(report.RuleVendor, nowhere, "remotes are nested more than %d deep below %s", maxVendorDepth, chain[0]).
			Fix("refer to the innermost ones directly")
	case known && other.Revision != f.pin.Revision:
		return report.Errorf(report.RuleVendor, nowhere,
			"two addresses for %s give different versions, %s and %s", f.pin.Name, other.Revision, f.pin.Revision).
			Fix("spell the address the same way everywhere, or give the two different refs")
	case !known:
		v.pins[f.pin.Name], v.sources[f.pin.Name] = f.pin, f.src
	}

	for i, file := range f.part.files {
		if _, copied := v.via[file.Path]; copied {
			continue // An earlier reference brought this file, and its own references may have been repointed since.
		}
		if err := v.laid.add(f.part.files[i:i+1], config.ConflictError); err != nil {
			return report.Errorf(report.RuleConflict, nowhere, "%w", err).Fix("rename or ignore the %s directory that the include brings", vendorDir)
		}
		v.via[file.Path] = chain
	}
	v.warnings = append(v.warnings, f.part.warnings...)

	holder := v.laid.files[l.holder.Path]
	data, err := v.sources[holder.Origin.Source].repoint(holder.Data, l, path.Join(vendorDir, f.entry), v.laid.limits)
	if err != nil {
		return report.Errorf(report.RuleVendor, nowhere, "cannot point the reference at its copy: %w", err).
			Fix("write the address on one line, without escapes")
	}
	holder.Data = data
	v.laid.files[holder.Path] = holder
	return nil
}

// repoint makes each edit once, for all the artifacts that share a file. A nil s keeps nothing.
func (s *Source) repoint(data []byte, l link, to string, limits limit.Limits) ([]byte, error) {
	edit := func() ([]byte, error) {
		return kustomize.Repoint(data, referenceParser(l.inPlugin, limits), l.index, to)
	}
	if s == nil {
		return edit()
	}
	return s.repointed.Get(fmt.Sprintf("%t %d %q %s", l.inPlugin, l.index, to, data), edit)
}
