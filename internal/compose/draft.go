package compose

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Rendered is the outcome of rendering a sync or bootstrap include.
type Rendered struct {
	// Files have their paths in the artifact.
	Files    []tree.File
	Specs    Specs
	Warnings []report.Finding
	// Err says why rendering failed. It is reported at the include, together with the errors of the other includes.
	Err error
}

// Specs has what the config says of rendered Flux objects, so that a finding about one can point at the config.
type Specs map[RenderedObject]config.Spec

// RenderedObject names an object in a rendered file of the artifact.
type RenderedObject struct{ File, Kind, Name string }

// Draft is an artifact whose includes have been arranged, but for its bootstrap. It can be finished once.
type Draft struct {
	artifact config.Artifact
	laid     *layout
	// result has the hidden files and the warnings so far.
	result   *Result
	apps     apps
	overlays []overlay
}

// Files returns the files that have been arranged, from which a bootstrap is rendered.
func (d *Draft) Files() (*tree.Tree, error) {
	return tree.New(slices.Collect(maps.Values(d.laid.files)))
}

// Finish completes the artifact. bootstrap is read only if it has such an include, and remotes only if it has
// references to vendor.
func (d *Draft) Finish(ctx context.Context, bootstrap Rendered, remotes *Remotes) (*Result, error) {
	r, err := d.finish(ctx, bootstrap, remotes)
	return r, hintAtForms(err)
}

func (d *Draft) finish(ctx context.Context, bootstrap Rendered, remotes *Remotes) (*Result, error) {
	a, laid, r := d.artifact, d.laid, d.result
	if inc := a.Bootstrap(); inc != nil {
		if err := d.addBootstrap(bootstrap); err != nil {
			return nil, report.Locate(err, inc.Of("bootstrap"))
		}
	}
	if len(laid.files) == 0 && !a.Check.AllowEmpty {
		return nil, report.Errorf(report.RuleEmpty, a.Of("include"),
			"the artifact holds no files, so Flux would prune all that it applied from it").
			Fix("correct the includes, or set check.allowEmpty if that is meant")
	}
	maps.DeleteFunc(r.Hidden, func(name string, _ ignore.Rule) bool { return laid.has(name) })

	var err error
	if r.Files, err = tree.New(slices.Collect(maps.Values(laid.files))); err != nil {
		return nil, report.Errorf(report.RuleFileName, a.Of("include"), "%w", err)
	}
	if err := r.findPaths(a, d.apps, d.overlays); err != nil {
		return nil, err
	}
	// Vendoring comes after the paths are found, so that no pattern of `paths` matches a vendored directory.
	overlays := slices.DeleteFunc(d.overlays, func(o overlay) bool { return o.isBootstrap })
	if err := d.vendor(ctx, remotes, overlays); err != nil {
		return nil, err
	}
	if r.Files, err = ignore.Keep(r.Files); err != nil {
		return nil, report.Errorf(report.RuleFileName, a.Of("include"), "%w", err).Fix("rename the file, or ignore it")
	}
	r.Warnings = report.Tidy(slices.Concat(r.Warnings, lfsPointers(r.Files), decomposedNames(r.Files)))
	return r, nil
}

// addBootstrap lays the bootstrap over all other includes, wherever it is listed, because its files replace those
// that `flux bootstrap` once committed. A directory in the way of one is still a conflict.
func (d *Draft) addBootstrap(bootstrap Rendered) error {
	d.result.Warnings = append(d.result.Warnings, bootstrap.Warnings...)
	errs := []error{bootstrap.Err}
	for _, f := range bootstrap.Files {
		policy := config.ConflictError
		if _, isFile := d.laid.files[f.Path]; isFile {
			policy = config.ConflictOverwrite
		}
		errs = append(errs, d.laid.add([]tree.File{f}, policy))
	}
	return errors.Join(errs...)
}
