// Package compose arranges the files of sources into the tree of an artifact.
//
// Arrange takes each include through the same steps: its files are gathered from a Source, filtered, split, and laid
// over those of the includes before it. Manifests are then converted to UTF-8. Finish adds the bootstrap, finds the
// artifact's paths, and replaces remote references by copies. The package does no I/O except through a tree.Reader
// and a Fetcher.
package compose

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Result is a composed artifact.
type Result struct {
	// Files is what ships. None of it is dropped by the ignore rules that Flux applies in the cluster.
	Files *tree.Tree
	Paths []Path
	// Guessed says that no `paths`, overlay, bootstrap or split named any: Paths is just ".".
	Guessed bool
	// IsLibrary says that there is no path, since others consume the artifact.
	IsLibrary bool
	// Hidden maps the path that a file would have had to the rule that hid it.
	// An ignored link to a directory stands for everything below it.
	Hidden map[string]ignore.Rule
	// Absent maps each path that a cluster include did not find to the one that may be meant, or to "".
	Absent map[string]string
	// Sources is the versions of the config's sources, where the caller has set them.
	Sources []Pin
	// Vendored is the remotes that were copied in, sorted by name.
	Vendored []Pin
	// Specs is those of all sync and bootstrap includes.
	Specs Specs
	// Given is the files of check.given, none of which is among Files.
	Given []*GivenFile
	// Supplier, Spare and Charts are those of a cluster include; see Reached.
	Supplier *Supplier
	Spare    map[string]bool
	Charts   *tree.Tree
	Warnings []report.Finding
	// Faults are errors that only composing can see. They count as the check's, so its settings apply to them.
	Faults []report.Finding
	// Parser is the run's, and has the limits that the artifact was composed under.
	Parser *yamldoc.Parser
}

// Path is a directory of the artifact that a Flux Kustomization points at.
type Path = config.ResolvedPath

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

// Inputs is what the includes of an artifact read.
type Inputs struct {
	// Sources has the config's sources by name. The one named "" is the config's directory.
	Sources map[string]*Source
	// Syncs has the files of each sync include, by its index among the artifact's includes.
	Syncs map[int]Rendered
	// Reached is what the cluster include brings, if there is one.
	Reached *Reached
	Parser  *yamldoc.Parser
}

// Compose is Arrange and then Finish, for an artifact that has no sync or bootstrap include and no remote to vendor.
func Compose(a config.Artifact, sources map[string]*Source, parser *yamldoc.Parser) (*Result, error) {
	draft, err := Arrange(a, Inputs{Sources: sources, Parser: parser})
	if err != nil {
		return nil, err
	}
	return draft.Finish(context.Background(), Rendered{}, nil)
}

// Arrange lays the includes of a over one another, all but its bootstrap. The error joins the problems of all
// includes, each placed in the config or at a reference.
func Arrange(a config.Artifact, in Inputs) (*Draft, error) {
	c := composer{artifact: a, inputs: in, laid: newLayout(in.Parser)}
	draft, err := c.arrange()
	return draft, hintAtForms(err)
}

// composer arranges one artifact.
type composer struct {
	artifact config.Artifact
	inputs   Inputs
	laid     *layout
	earlier  earlierIncludes
	// stay has the files that no split may move. It is nil on the first attempt.
	stay  map[string]bool
	given withheld
}

// arrange starts over, once, if it finds that a split moved files that must stay where they were.
func (c *composer) arrange() (*Draft, error) {
	a, laid := c.artifact, c.laid
	r := &Result{Hidden: map[string]ignore.Rule{}, Parser: laid.parser}
	if reached := c.inputs.Reached; reached != nil {
		r.Supplier, r.Spare, r.Charts, r.Absent = reached.Supplier, reached.Spare, reached.Charts, reached.absent()
	}
	var err error
	if r.Given, c.given, err = c.readGiven(); err != nil {
		return nil, err
	}
	var found apps
	var overlays []overlay
	var errs []error
	for i, inc := range a.Include {
		if inc.Bootstrap != nil {
			overlays = append(overlays, overlay{dir: inc.ToPath, after: found, isBootstrap: true})
			continue
		}
		p, err := c.include(i, inc)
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
		if !inc.IsGenerated() {
			c.earlier = append(c.earlier, laidInclude{c.inputs.Sources[inc.Source], path.Clean(inc.ToPath), p.files})
		}
		found.add(p.apps)
		r.Warnings = append(r.Warnings, p.warnings...)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if moved := found.wronglyMoved(laid); len(moved) > 0 && c.stay == nil {
		c.laid, c.earlier, c.stay = newLayout(laid.parser), nil, moved
		return c.arrange()
	}
	converted, err := laid.convertUTF16()
	if err != nil {
		return nil, report.Locate(err, a.Of("include"))
	}
	r.Warnings = append(r.Warnings, converted...)
	return &Draft{artifact: a, laid: laid, result: r, apps: found, overlays: overlays}, nil
}

// include takes one include from its source to its files' paths in the artifact.
func (c *composer) include(index int, inc config.Include) (*part, error) {
	if inc.Sync != nil {
		sync := c.inputs.Syncs[index]
		return &part{files: sync.Files, warnings: sync.Warnings}, report.Locate(sync.Err, inc.Of("sync"))
	}
	src, ok := c.inputs.Sources[inc.Source]
	if !ok {
		return nil, report.Errorf(report.RuleConfig, inc.Of("source"), "there is no source named %q", inc.Source)
	}
	if inc.Cluster != "" {
		p, err := c.inputs.Reached.part()
		return p, report.Locate(err, inc.Of("cluster"))
	}
	if inc.Overlay != "" {
		p, err := c.includeOverlay(inc, src)
		if err != nil {
			return nil, err
		}
		return p, c.given.refuse(p)
	}
	p, err := gather(src, inc, c.artifact.Check.AllowEmpty, c.given)
	if err != nil {
		return nil, report.Locate(err, inc.Of("fromPath"))
	}
	inc.ToPath = path.Clean(inc.ToPath)
	if err := p.moveTo(inc.ToPath); err != nil {
		return nil, report.Locate(err, inc.Of("fromPath"))
	}
	if inc.Split.Enabled && len(p.files) > 0 {
		if err := p.split(inc, c.stay, c.laid.parser); err != nil {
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
			errs = append(errs, report.Errorf(report.RuleFileName, report.Place{}, "%q cannot ship: %w", f.Origin.String(), err).
				Fix("rename it, or ignore it"))
		}
	}
	for i, h := range p.hidden {
		p.hidden[i].path = path.Join(dir, h.path)
	}
	return errors.Join(errs...)
}

// joinErrors joins errs, unless one is fatal. That one is returned alone, since every later file failed for the same reason.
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
