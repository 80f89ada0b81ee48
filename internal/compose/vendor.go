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
	v := vendorer{laid: laid, remotes: remotes, via: map[string][]string{}, pins: map[string]Pin{}}
	for {
		edges, err := remoteEdges(laid, roots)
		if err := errors.Join(err, v.replaceAll(ctx, edges)); err != nil {
			return err
		}
		if len(edges) == 0 {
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
		roots = append(roots, laid.kustomized()...)
	}
	slices.Sort(roots)
	return roots
}

// remoteEdges returns the remote references that the kustomizations in roots reach. The error says where it could not look.
func remoteEdges(laid *layout, roots []string) ([]kustomize.Edge, error) {
	g := laid.graph(roots)
	errs := unreadable(g, laid, laid.parser, func(string) bool { return true })
	var edges []kustomize.Edge
	for e := range g.Edges() {
		switch {
		case e.Leads == kustomize.ToTooDeep:
			errs = append(errs, report.Locate(kustomize.ErrTooDeep(laid.parser.Limits()), placeOfEdge(laid, e)))
		case e.Leads == kustomize.ToRemote && e.Kind != kustomize.RefHelmDir:
			edges = append(edges, e)
		}
	}
	return edges, joinErrors(errs)
}

func (v *vendorer) replaceAll(ctx context.Context, edges []kustomize.Edge) error {
	copies, errs := make([]*fetched, len(edges)), make([]error, len(edges))
	var group errgroup.Group
	group.SetLimit(readers)
	for i, e := range edges {
		group.Go(func() error {
			copies[i], errs[i] = v.remotes.fetch(ctx, e, v.laid.files[e.Holder].Origin, v.laid.parser)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	for i, e := range edges {
		if errs[i] == nil {
			errs[i] = v.replace(e, copies[i])
		}
		if errs[i] != nil {
			errs[i] = report.Locate(fmt.Errorf("cannot vendor a remote of %s: %w", e.Field, errs[i]), placeOfEdge(v.laid, e))
		}
		if report.IsLimit(errs[i]) {
			return errs[i]
		}
	}
	return errors.Join(errs...)
}

// replace adds the files of f, and points e at them.
func (v *vendorer) replace(e kustomize.Edge, f *fetched) error {
	var nowhere report.Place
	chain := append(slices.Clone(v.via[e.Holder]), f.entry)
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
		v.pins[f.pin.Name] = f.pin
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

	holder := v.laid.files[e.Holder]
	data, err := kustomize.Repoint(v.laid.parser, holder.Data, e, path.Join(vendorDir, f.entry))
	if err != nil {
		return report.Errorf(report.RuleVendor, nowhere, "cannot point the reference at its copy: %w", err).
			Fix("write the address on one line, without escapes")
	}
	holder.Data = data
	v.laid.files[holder.Path] = holder
	return nil
}
