package compose

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Need is a part of a source that a cluster reads. It has either a Dir or a Pattern.
type Need struct {
	// Dir is the clean path of a Flux Kustomization, and Components are those of its spec.
	Dir        string
	Components []string
	// Pattern selects files, and directories with all that is in them.
	Pattern string
}

// Supply is the files that meet a Need. What the source lacks is no error: it is missing here too, and a build says so.
type Supply struct {
	// Files has them at their paths in the source, with those of the artifact's other includes laid over them.
	Files *tree.Tree
	Err   error

	// own has those of the source.
	own    part
	absent map[string]string
}

// Supplier takes from the source of a cluster include what is asked for. It is safe for concurrent use.
type Supplier struct {
	src   *Source
	given withheld
	// laid and others both have the files of the other includes.
	laid   *layout
	others *tree.Tree
	// rules come after the source's own.
	rules    ignore.List
	supplies memo.Map[string, *Supply]
}

// NewSupplier arranges the other includes of an artifact that has a cluster include. The result that it returns has no
// file, but what the cluster is given.
func NewSupplier(a config.Artifact, in Inputs) (*Supplier, *Result, error) {
	inc := a.Cluster()
	in.Reached = nil
	c := composer{artifact: a, inputs: in, laid: newLayout(in.Parser)}
	draft, err := c.arrange()
	if err != nil {
		return nil, nil, hintAtForms(err)
	}
	s := &Supplier{src: in.Sources[inc.Source], given: c.given, laid: draft.laid}
	if s.others, err = draft.Files(); err != nil {
		return nil, nil, report.Errorf(report.RuleFileName, a.Of("include"), "%w", err)
	}
	asked := fmt.Sprintf("cluster %q", inc.ClusterDir())
	switch dir, err := s.src.lookup(inc.ClusterDir()); {
	case err != nil:
		return nil, nil, hintAtForms(report.Locate(s.src.explainLookup(asked, err), inc.Of("cluster")))
	case !dir.isDir():
		return nil, nil, report.Errorf(report.RuleMissingPath, inc.Of("cluster"), "%s is a file in %s", asked, s.src).
			Fix("name the directory that the cluster's first Kustomization points at")
	}
	return s, &Result{Files: new(tree.Tree), Given: draft.result.Given, Parser: in.Parser}, nil
}

// Ignoring returns a supplier that also obeys the spec.ignore of a Flux source, which is written at that place.
func (s *Supplier) Ignoring(text string, at report.Place) *Supplier {
	rules, _ := ignore.ParseFile(strings.Split(text, "\n"), ".", at) // Flux reads them without complaint
	return &Supplier{src: s.src, given: s.given, laid: s.laid, others: s.others, rules: rules}
}

// HasDir reports whether the source has a directory.
func (s *Supplier) HasDir(name string) bool {
	n, err := s.src.lookup(name)
	return err == nil && n.isDir()
}

// Supply returns the same value for equal needs.
func (s *Supplier) Supply(n Need) *Supply {
	supply, _ := s.supplies.Get(fmt.Sprintf("%q", n), func() (*Supply, error) {
		m := newMount(s.src, ".", s.laid)
		m.ownsAll, m.rules = true, s.rules
		var wanted []string
		var absent map[string]string
		var err error
		if n.Pattern != "" {
			wanted, err = s.takeMatches(m, n.Pattern)
		} else {
			var g *kustomize.Graph
			g, err = s.takeBuild(m, n)
			wanted, absent = g.Reads(), s.absentFrom(g, n.Dir)
		}
		supply := s.finish(m, wanted, err)
		supply.absent = absent
		return supply, nil
	})
	return supply
}

// finish completes the supply of what m has taken. wanted names the files that count, of this or any other include.
func (s *Supplier) finish(m *mount, wanted []string, err error) *Supply {
	errs := []error{err}
	var over []tree.File
	for _, name := range wanted {
		if f, ok := s.others.File(name); ok {
			over = append(over, f)
			// The source's own file is taken too, so that a conflict between the two is reported.
			if n, err := s.src.lookup(name); err == nil && !n.isDir() {
				errs = append(errs, m.take(n))
			}
		}
	}
	converted, err := m.taken.convertUTF16()
	supply := &Supply{own: part{files: slices.SortedFunc(maps.Values(m.taken.files), byPath), hidden: m.hidden}}
	supply.own.warnings = slices.Concat(m.warnings, converted)
	errs = append(errs, err, s.given.refuse(&supply.own))
	if supply.Files, err = tree.New(supply.own.files); err == nil {
		supply.Files, err = supply.Files.With(over...)
	}
	if err != nil {
		supply.Files, errs = new(tree.Tree), append(errs, report.Errorf(report.RuleFileName, report.Place{}, "%w", err))
	}
	supply.Err = joinErrors(errs)
	return supply
}

// takeMatches takes what a pattern selects.
func (s *Supplier) takeMatches(m *mount, text string) (wanted []string, err error) {
	glob, err := pattern.Parse(text)
	if err != nil {
		return nil, err
	}
	nodes, err := s.below(m, glob)
	errs := []error{err}
	for _, n := range nodes {
		errs = append(errs, m.take(n))
	}
	for f := range s.others.Below(glob.Prefix()) {
		wanted = append(wanted, f.Path)
	}
	return wanted, joinErrors(errs)
}

// below returns the files that a pattern selects, without reading them.
func (s *Supplier) below(m *mount, glob *pattern.Pattern) ([]*node, error) {
	root, err := s.src.lookup(glob.Prefix())
	if _, absent := errors.AsType[*absentError](err); absent {
		return nil, nil
	} else if err != nil {
		return nil, s.src.explainLookup(fmt.Sprintf("%q", glob.Prefix()), err)
	}
	w := walker{src: s.src, extra: s.rules, used: make([]bool, len(s.rules))}
	if _, literal := glob.Literal(); !literal {
		w.glob = glob
	}
	err = w.walk(root)
	s.given.withholdFrom(&w)
	m.hidden, m.warnings = append(m.hidden, w.hidden...), append(m.warnings, w.warnings...)
	return w.files, err
}

// Manifests returns every YAML file of the source that can be read, but for those in hidden directories and those that
// Git ignores. None of them ships for that.
func (s *Supplier) Manifests() []tree.File {
	files, _ := s.src.manifests.Get(struct{}{}, func() ([]tree.File, error) {
		isIgnored := s.src.opts.GitIgnored
		w := walker{src: s.src, skips: func(n *node) bool {
			return n.path != "." && (n.isDir() && strings.HasPrefix(path.Base(n.path), ".") || !n.isDir() && !kustomize.IsYAML(n.path) ||
				isIgnored != nil && isIgnored(n.real, n.isDir()))
		}}
		_ = w.walk(rootNode()) // a fault in a file that no cluster reads does not matter
		files := make([]tree.File, len(w.files))
		concurrently(w.files, func(i int, n *node) error {
			data, _ := s.src.read(n.real)
			files[i] = tree.File{Path: n.path, Data: data, Origin: s.src.origin(n.real)}
			return nil
		})
		return files, nil
	})
	return files
}
