package compose

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Matches returns the captures of each path in src that each.Match selects, in
// the order of the paths and without repeats. It leaves out what is excluded or
// ignored. No match is an error. The findings are about submodules that are not checked out, and may hold matches.
func Matches(src *Source, each config.Each) ([]pattern.Captures, []report.Finding, error) {
	at := each.Of("match")
	glob, err := pattern.Parse(each.Match)
	if err != nil {
		return nil, nil, report.Errorf(report.RuleConfig, at, "each: %w", err)
	}
	m := matcher{src: src, glob: glob, wantArchives: archive.IsArchive(each.Match), found: map[string]pattern.Captures{}}
	for _, text := range each.Exclude {
		exclude, err := pattern.Parse(text)
		if err != nil {
			return nil, nil, report.Errorf(report.RuleConfig, each.Of("exclude"), "exclude: %w", err)
		}
		m.exclude = append(m.exclude, exclude)
	}

	asked := fmt.Sprintf("each %q", each.Match)
	root, err := src.lookup(glob.Prefix())
	if err != nil {
		return nil, nil, hintAtForms(report.Locate(src.explainLookup(asked, err), at))
	}
	outer, err := src.scope(root.parent)
	if err != nil {
		return nil, nil, report.Locate(err, at)
	}
	m.visit(root, outer.rules)
	if err := joinErrors(append(m.errs, m.linked.err(src), src.listed.Take(0))); err != nil {
		return nil, nil, report.Locate(err, at)
	}
	if len(m.found) == 0 {
		return nil, m.submodules, hintAtForms(m.noMatch(asked, at))
	}

	var all []pattern.Captures
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(m.found)) {
		if key := fmt.Sprintf("%q", m.found[name]); !seen[key] {
			seen[key] = true
			all = append(all, m.found[name])
		}
	}
	return all, m.submodules, nil
}

// matcher finds the paths that `each` stands for.
type matcher struct {
	src          *Source
	glob         *pattern.Pattern
	exclude      []*pattern.Pattern
	wantArchives bool

	found    map[string]pattern.Captures
	hidden   []hiddenFile
	excluded bool
	errs     []error
	linked   linkBudget
	// submodules has a finding for each that is not checked out.
	submodules []report.Finding
}

func (m *matcher) visit(n *node, rules ignore.List) {
	captures, matched := m.glob.Match(n.path, n.isDir() || n.isOpaque())
	below := (n.isDir() || n.isOpaque()) && m.glob.MayMatchBelow(n.path)
	if !matched && !below || !m.linked.spend(m.src, n) {
		return
	}
	if m.isExcluded(n) {
		m.excluded = true
		return
	}
	rule, hidden := hides(rules, n, m.wantArchives)
	err := m.src.unshippable(n)
	if n.isDir() {
		var l *listing
		if l, err = m.src.list(n.real); err == nil && l.barred() != nil {
			return
		}
	}
	if !hidden {
		m.submodules = append(m.submodules, m.src.missingSubmodule(n)...)
	}
	if err == nil && matched {
		if hidden && !m.holdsFiles(n) {
			m.hidden = append(m.hidden, hiddenFile{n.path, rule})
		} else if !m.isHollow(n) {
			m.found[n.path] = captures
		}
	}
	if err == nil && below && (!hidden || !n.isLink() || rules.MayKeepBelow(n.path)) {
		err = m.enter(n)
	}
	if err != nil && (!hidden || isFatal(err)) {
		m.errs = append(m.errs, err)
	}
}

func (m *matcher) enter(dir *node) error {
	inner, err := m.src.scope(dir)
	if err != nil {
		return err
	}
	children, err := m.src.children(dir, func(name string) bool { return concerns(m.glob, name) })
	m.src.listAhead(slices.DeleteFunc(slices.Clone(children), m.isExcluded))
	for _, n := range children {
		m.visit(n, inner.rules)
	}
	return err
}

// holdsFiles reports whether a negation brings back anything below the ignored n.
// One that is brought back but cannot ship counts, so that its include reports it.
func (m *matcher) holdsFiles(n *node) bool {
	w := walker{src: m.src}
	return n.isDir() && (w.walk(n) != nil || len(w.files) > 0)
}

// isHollow reports whether n is a directory with nothing but directories below it.
// Git keeps none of those, so matching one would set a work tree apart from a clone.
func (m *matcher) isHollow(n *node) bool {
	if !n.isDir() || n.isLink() {
		return false
	}
	children, err := m.src.children(n, func(string) bool { return true })
	return err == nil && !slices.ContainsFunc(children, func(child *node) bool { return !m.isHollow(child) })
}

func (m *matcher) isExcluded(n *node) bool {
	isDir := n.isDir() || n.broken != nil || n.isOpaque()
	for name := n.path; name != "."; name, isDir = path.Dir(name), true {
		for _, exclude := range m.exclude {
			if _, ok := exclude.Match(name, isDir); ok {
				return true
			}
		}
	}
	return false
}

func (m *matcher) noMatch(asked string, at report.Place) error {
	switch {
	case len(m.hidden) > 0:
		first := m.hidden[0]
		return report.Errorf(report.RuleMissingPath, at,
			"%s matches only ignored paths in %s: %s is hidden by %s", asked, m.src, first.path, first.rule).
			Fix("remove that rule, or add %q to the source's %s", negation(first.path), ignore.FileName)
	case m.excluded:
		return report.Errorf(report.RuleMissingPath, at, "%s matches nothing in %s that exclude leaves", asked, m.src).
			Fix("narrow exclude, or remove the artifact")
	}
	return report.Errorf(report.RuleMissingPath, at, "%s matches nothing in %s", asked, m.src).
		Fix("correct the pattern: it starts at the source's root, and a trailing / matches directories only")
}
