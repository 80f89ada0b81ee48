// Package compose arranges the files of sources into the tree of an artifact.
//
// Each include goes through the same steps: its files are gathered from a
// Source, filtered, split, and laid over those of the includes before it. In the
// finished tree, manifests are then converted to UTF-8, the artifact's paths are
// found, and remote references are replaced by copies. The package does no I/O
// except through a tree.Reader and Remotes.
package compose

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Result is a composed artifact.
type Result struct {
	// Files loses nothing to the cluster's own filter.
	Files *tree.Tree
	Paths []Path
	// Guessed says that no `paths`, overlay, bootstrap or split named any: Paths is just ".".
	Guessed bool
	// Hidden maps the path that a file would have had to the rule that hid it.
	// An ignored link to a directory stands for everything below it.
	Hidden map[string]ignore.Rule
	// Vendored is the remotes that were copied in, sorted by name.
	Vendored []Pin
	Warnings []report.Finding
	// Limits are those that it was composed under, and is checked under.
	Limits limit.Limits
}

// Path is a directory of the artifact that a Flux Kustomization points at.
type Path struct {
	Dir string
	// Declared is the entry of `paths` that named Dir; it is nil for a default.
	Declared *config.Path
	Captures pattern.Captures
	// Literal is set for an overlay and for a literal entry of `paths`.
	Literal bool
}

// part is what one include adds to an artifact.
type part struct {
	files []tree.File
	// hidden has paths in the artifact, as files has.
	hidden []hiddenFile
	apps   apps
	// overlay is nil for other kinds of include.
	overlay  *overlay
	warnings []report.Finding
}

// Compose builds the tree of a. The source named "" is the config's directory.
// The error joins the problems of all includes, each placed in the config
// or at a reference. Only an artifact with remotes to vendor uses remotes,
// and only one with sync or bootstrap includes uses generate.
func Compose(a config.Artifact, sources map[string]*Source, remotes Remotes, generate Generator, limits limit.Limits) (*Result, error) {
	c := composer{artifact: a, sources: sources, remotes: remotes, generate: generate, laid: newLayout(limits)}
	r, err := c.compose()
	return r, hintAtForms(err)
}

// composer builds one artifact.
type composer struct {
	artifact config.Artifact
	sources  map[string]*Source
	remotes  Remotes
	generate Generator
	laid     *layout
	// stay has the files that no split may move. It is nil on the first attempt.
	stay map[string]bool
}

// compose starts over, once, if it finds files that a split should have let stay.
func (c *composer) compose() (*Result, error) {
	a, laid := c.artifact, c.laid
	r := &Result{Hidden: map[string]ignore.Rule{}, Limits: laid.limits}
	var found apps
	var overlays []overlay
	var errs []error
	for _, inc := range a.Include {
		if inc.Bootstrap != nil {
			overlays = append(overlays, overlay{dir: inc.ToPath, after: found, isBootstrap: true})
			continue
		}
		p, err := c.include(inc)
		if err == nil {
			err = report.Locate(laid.add(p.files, inc.OnConflict), inc.Of("toPath"))
		}
		if report.IsLimit(err) {
			return nil, err
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		for _, h := range p.hidden {
			r.Hidden[h.path] = h.rule
		}
		if p.overlay != nil {
			p.overlay.after = found
			overlays = append(overlays, *p.overlay)
		}
		found.add(p.apps)
		r.Warnings = append(r.Warnings, p.warnings...)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if moved := found.wronglyMoved(laid); len(moved) > 0 && c.stay == nil {
		c.laid, c.stay = newLayout(laid.limits), moved
		return c.compose()
	}
	converted, err := laid.convertUTF16()
	if err != nil {
		return nil, report.Locate(err, a.Of("include"))
	}
	r.Warnings = append(r.Warnings, converted...)
	if inc := a.Bootstrap(); inc != nil {
		if err := r.layBootstrap(*inc, laid, c.generate); err != nil {
			return nil, err
		}
	}
	if len(laid.files) == 0 && !a.Check.AllowEmpty {
		return nil, report.Errorf(report.RuleEmpty, a.Of("include"), "the artifact holds no files, so Flux would prune all that it applied from it").
			Fix("correct the includes, or set check.allowEmpty if that is meant")
	}
	maps.DeleteFunc(r.Hidden, func(name string, _ ignore.Rule) bool { return laid.has(name) })

	if r.Files, err = tree.New(slices.Collect(maps.Values(laid.files))); err != nil {
		return nil, report.Errorf(report.RuleFileName, a.Of("include"), "%w", err)
	}
	if err := r.findPaths(a, found, overlays); err != nil {
		return nil, err
	}
	// After the paths, so that no pattern matches a copy.
	overlays = slices.DeleteFunc(overlays, func(o overlay) bool { return o.isBootstrap })
	if err := c.vendor(r, overlays); err != nil {
		return nil, err
	}
	if r.Files, err = ignore.Keep(r.Files); err != nil {
		return nil, report.Errorf(report.RuleFileName, a.Of("include"), "%w", err).Fix("rename the file, or ignore it")
	}
	r.Warnings = report.Tidy(slices.Concat(r.Warnings, lfsPointers(r.Files), decomposedNames(r.Files)))
	return r, nil
}

// include takes one include from its source to its files' paths in the artifact.
func (c *composer) include(inc config.Include) (*part, error) {
	if inc.Sync != nil {
		return includeSync(inc, c.generate)
	}
	src, ok := c.sources[inc.Source]
	if !ok {
		return nil, report.Errorf(report.RuleConfig, inc.Of("source"), "there is no source named %q", inc.Source)
	}
	if inc.Overlay != "" {
		return c.includeOverlay(inc, src)
	}
	p, err := gather(src, inc, c.artifact.Check.AllowEmpty)
	if err != nil {
		return nil, report.Locate(err, inc.Of("fromPath"))
	}
	inc.ToPath = path.Clean(inc.ToPath)
	if err := p.moveTo(inc.ToPath); err != nil {
		return nil, report.Locate(err, inc.Of("fromPath"))
	}
	if inc.Split.Enabled && len(p.files) > 0 {
		if err := p.split(inc, c.stay, c.laid.limits); err != nil {
			return nil, report.Locate(err, inc.Of("split"))
		}
	}
	return p, nil
}

func (p *part) moveTo(dir string) error {
	if err := checkDestination(dir); err != nil && dir != "." {
		return report.Errorf(report.RuleFileName, report.Place{}, "toPath cannot be %q: %w", dir, err).Fix("choose another directory")
	}
	var errs []error
	for i, f := range p.files {
		p.files[i].Path = path.Join(dir, f.Path)
		if err := checkDestination(p.files[i].Path); err != nil {
			errs = append(errs, report.Errorf(report.RuleFileName, report.Place{}, "%q cannot ship: %w", f.Origin.String(), err).Fix("rename it, or ignore it"))
		}
	}
	for i, h := range p.hidden {
		p.hidden[i].path = path.Join(dir, h.path)
	}
	return errors.Join(errs...)
}

// joinErrors returns the first fatal error alone: it fails every later file alike.
func joinErrors(errs []error) error {
	if i := slices.IndexFunc(errs, isFatal); i >= 0 {
		return errs[i]
	}
	return errors.Join(errs...)
}

// isFatal tells a failure of the run from a problem with one file. No ignore rule excuses it.
func isFatal(err error) bool {
	return report.IsRemote(err) || report.IsLimit(err) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}
