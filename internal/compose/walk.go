package compose

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// walker gathers the files that a pattern selects in a source.
type walker struct {
	src *Source
	// glob is nil to take everything.
	glob *pattern.Pattern
	// extra is the include's own rules, and used marks those that matched.
	extra ignore.List
	used  []bool
	// wantArchives exempts archives from Flux's default list.
	wantArchives bool
	// seesIgnored switches off all ignore rules.
	seesIgnored bool
	// skips, unless nil, names what is not even looked at.
	skips func(*node) bool

	files    []*node
	dirs     []string
	hidden   []hiddenFile
	warnings []report.Finding
	errs     []error
	linked   linkBudget
}

// hiddenFile is a selected path that a rule keeps out.
type hiddenFile struct {
	path string
	rule ignore.Rule
}

// walk gathers root, or what the glob selects below it.
func (w *walker) walk(root *node) error {
	rules, err := w.rules(root.parent)
	if err != nil {
		return err
	}
	w.visit(root, rules, w.glob == nil)
	w.warnings = report.Tidy(w.warnings)
	return joinErrors(append(w.errs, w.linked.err(w.src)))
}

func (w *walker) rules(dir *node) (ignore.List, error) {
	if w.seesIgnored {
		return nil, nil
	}
	scope, err := w.src.scope(dir)
	w.warnings = append(w.warnings, scope.warnings...)
	if len(w.extra) == 0 {
		return scope.rules, err
	}
	return slices.Concat(scope.rules, w.extra), err
}

// visit handles n under its directory's rules. Taken says that a directory above
// it was selected, and with that its contents.
func (w *walker) visit(n *node, rules ignore.List, taken bool) {
	if !w.linked.spend(w.src, n) || w.skips != nil && w.skips(n) {
		return
	}
	taken = taken || selects(w.glob, n)
	if !taken && (!n.isDir() && !n.isOpaque() || !w.glob.MayMatchBelow(n.path)) {
		return
	}
	for i, m := range w.extra {
		w.used[i] = w.used[i] || n.path != "." && m.Matches(n.path, n.kind != tree.KindFile)
	}
	rule, hidden := hides(rules, n, w.wantArchives)
	switch {
	// An ignored directory is entered, since a .sourceignore in it may bring files
	// back. An ignored link is followed only for a negation that is known already.
	case n.isDir() && (!hidden || !n.isLink() || rules.MayKeepBelow(n.path)):
		if !hidden {
			w.warnings = append(w.warnings, w.src.missingSubmodule(n)...)
		}
		if err := w.enter(n, taken); err != nil && (!hidden || isFatal(err)) {
			w.errs = append(w.errs, err)
		}
	case hidden:
		if taken {
			w.hidden = append(w.hidden, hiddenFile{n.path, rule})
		}
	case n.kind == tree.KindFile && w.src.opts.Credentials[n.real] != "":
		w.warnings = append(w.warnings, report.Warningf(report.RuleSkippedFile, w.src.place(n.real),
			"this file is %s, so it was left out", w.src.opts.Credentials[n.real]).Fix("move it out of the source, or ignore it"))
	case n.kind == tree.KindFile:
		w.files = append(w.files, n)
	case !taken && n.broken != nil && !isFatal(n.broken):
		w.warnings = append(w.warnings, report.Warningf(report.RuleSymlink, w.src.place(n.real),
			"nothing below this link was searched: %v", n.broken).Fix("mend the link, or ignore it"))
	default:
		w.errs = append(w.errs, w.src.unshippable(n))
	}
}

func (w *walker) enter(dir *node, taken bool) error {
	l, err := w.src.list(dir.real)
	if err != nil {
		return err
	}
	if l.barred() != nil {
		return nil //nolint:nilerr // earlier output is left out, which is no failure
	}
	rules, err := w.rules(dir)
	if err != nil {
		return err
	}
	children, err := w.src.children(dir, func(name string) bool { return taken || concerns(w.glob, name) })
	w.dirs = append(w.dirs, dir.path)
	w.src.listAhead(children)
	// A credential file is no child, but is visited all the same, so that it is not left out in silence.
	for _, e := range l.entries {
		if w.src.isCredential(l, e) {
			children = append(children, w.src.child(dir, e))
		}
	}
	for _, n := range children {
		w.visit(n, rules, taken)
	}
	return err
}

// load reads the gathered files, and gives them their paths below base.
func (w *walker) load(base string) ([]tree.File, error) {
	files := make([]tree.File, len(w.files))
	errs := make([]error, len(w.files))
	concurrently(w.files, func(i int, n *node) error {
		files[i] = tree.File{Path: tree.Rel(base, n.path), Executable: n.executable, Origin: w.src.origin(n.real)}
		files[i].Data, errs[i] = w.src.read(n.real)
		return errs[i]
	})
	if err := joinErrors(errs); err != nil {
		return nil, err
	}
	return files, nil
}

// concerns reports whether p could match name or something below it.
func concerns(p *pattern.Pattern, name string) bool {
	_, ok := p.Match(name, true)
	return ok || p.MayMatchBelow(name)
}

func selects(p *pattern.Pattern, n *node) bool {
	_, ok := p.Match(n.path, n.isDir() || n.isOpaque())
	return ok && n.path != "."
}

// hides applies rules to n. What cannot be entered is hidden by a rule for a
// directory too, as that is what it may stand for.
func hides(rules ignore.List, n *node, wantArchives bool) (ignore.Rule, bool) {
	rule, hidden := rules.Hides(n.path, n.kind != tree.KindFile && n.kind != tree.KindSpecial)
	if hidden && wantArchives && rule.IsDefault() && !n.isDir() && archive.IsArchive(n.path) {
		return ignore.Rule{}, false
	}
	return rule, hidden
}

// linkBudget counts the entries that a walk has reached through links. Links that
// each lead to more links multiply without ever forming a cycle.
type linkBudget int64

func (b *linkBudget) spend(src *Source, n *node) bool {
	if n.path != n.real {
		*b++
	}
	return int64(*b) <= src.opts.Limits.Max(limit.Files)
}

func (b *linkBudget) err(src *Source) error {
	return src.opts.Limits.Check(limit.Files, int64(*b), "what the links in "+src.String()+" lead to")
}
