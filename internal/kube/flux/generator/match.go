package generator

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Prefix returns the segments of a copy's path that come before its first wildcard, or ".".
func Prefix(from string) string {
	prefix := "."
	for segment := range strings.SplitSeq(path.Clean(from), "/") {
		if flux.IsGlob(segment) {
			break
		}
		prefix = path.Join(prefix, segment)
	}
	return prefix
}

func (c copying) checkPatterns() *Fault {
	for _, text := range c.Exclude {
		if fault := checkDoublestar("exclude", text); fault != nil {
			return fault
		}
	}
	switch _, err := path.Match(c.from, ""); {
	case !flux.IsGlob(c.from):
	case c.Strategy == flux.Extract:
		return checkDoublestar("from", c.from)
	case err != nil:
		return faultf("from", "close each [", "has %q, which is not a pattern", c.from)
	}
	return nil
}

func checkDoublestar(field, text string) *Fault {
	// Matching tries every alternative, so their number is bounded first.
	if _, ok := pattern.ExpandBraces(text); !ok {
		fault := faultf(field, "use * in place of some braces", "has a pattern with more than %d alternatives", pattern.MaxAlternatives)
		fault.Rule = report.RuleLimit
		return fault
	}
	// source-watcher tries each pattern on ".", and so misses a flaw behind the first character that differs.
	if _, err := doublestar.Match(text, "."); err != nil {
		return faultf(field, "close each [ and {", "has %q, which is not a pattern", text)
	}
	return nil
}

// glob returns the files and directories that the copy matches. Only for Extract does ** span directories.
func (c copying) glob() []string {
	if c.Strategy == flux.Extract {
		names := slices.Collect(c.source.Dirs())
		text, isDirOnly := strings.CutSuffix(c.from, "/")
		for f := range c.source.Files() {
			if !isDirOnly {
				names = append(names, f.Path)
			}
		}
		slices.Sort(names)
		return slices.DeleteFunc(names, func(name string) bool { return !doublestar.MatchUnvalidated(text, name) })
	}
	matches := []string{"."}
	for segment := range strings.SplitSeq(c.from, "/") {
		var below []string
		for _, dir := range matches {
			entries, _ := c.source.List(dir) // a file has none
			for _, e := range entries {
				if ok, _ := path.Match(segment, e.Name); ok {
					below = append(below, path.Join(dir, e.Name))
				}
			}
		}
		matches = below
	}
	return matches
}

// excludes reports whether the copy leaves out a file or directory. base is where the copy's pattern starts, and top is
// the directory that is being copied, or ".".
func (c copying) excludes(name, base, top string) bool {
	if len(c.Exclude) == 0 {
		return false
	}
	forms := []string{name}
	switch {
	case c.OldExcludes:
		forms[0] = tree.Rel(top, name)
	case name != base && tree.Within(base, name):
		forms = append(forms, tree.Rel(base, name))
	}
	return slices.ContainsFunc(c.Exclude, func(text string) bool {
		matches := func(form string) bool { return doublestar.MatchUnvalidated(text, form) }
		return slices.ContainsFunc(forms, matches) || !strings.Contains(text, "/") && matches(path.Base(name))
	})
}
