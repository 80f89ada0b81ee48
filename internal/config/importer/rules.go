package importer

import (
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ignoreRules reads a spec.ignore.
func ignoreRules(v value, n *notes) []string {
	var rules []string
	for line := range strings.Lines(v.text()) {
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.TrimSpace(line) == "" || line[0] == '#':
		case strings.HasPrefix(strings.TrimPrefix(line, "!"), "./"):
			n.add(v.at, "add it without the dot if it is meant to work", "the rule %q is left out: in Flux it matches nothing", line)
		default:
			rules = append(rules, line)
		}
	}
	return rules
}

// filter applies gitignore rules that start at the root of view. A layer that
// they hide as a whole is left out.
func filter(view []layer, rules []string, at report.Place, n *notes) []layer {
	var kept []layer
	for _, l := range view {
		moved, hidden := rules, false
		if !slices.Equal(l.from, l.to) {
			moved, hidden = rebase(rules, l)
		}
		if hidden {
			n.add(at, "check that this is meant", "these rules hide all that source %s puts at %q, so it is left out", l.source, join(l.to))
			continue
		}
		if len(l.ignore) > 0 && slices.ContainsFunc(moved, func(rule string) bool { return rule[0] == '!' }) {
			n.add(at, "compare a build with the live artifact", "a ! rule here can now bring back files that source %s ignores", l.source)
		}
		l.ignore = slices.Concat(l.ignore, moved)
		kept = append(kept, l)
	}
	return kept
}

// rebase restates rules about where l lands as rules about where it comes from.
func rebase(rules []string, l layer) (moved []string, hidden bool) {
	root := anchor(l.from)
	for _, rule := range rules {
		text, negated := strings.CutPrefix(rule, "!")
		text, dirOnly := strings.CutSuffix(text, "/")
		if !strings.Contains(text, "/") {
			text = "**/" + text
		}
		rests := descend(segments(text), l.to)
		if slices.ContainsFunc(rests, func(rest []string) bool { return len(rest) == 0 }) {
			// This rule matches the whole layer, so it overrules all earlier rules.
			moved, hidden = nil, !negated
			if hidden {
				moved = []string{"*"}
			}
			continue
		}
		for _, rest := range rests {
			restated := root + "/" + join(rest)
			if dirOnly {
				restated += "/"
			}
			if negated {
				restated, hidden = "!"+restated, false
			}
			if !l.file {
				moved = append(moved, restated)
			}
		}
	}
	return moved, hidden
}

// descend returns what can be left of a glob once it has matched its way into
// dir. An empty rest means that it matched dir or a directory above.
func descend(glob, dir []string) [][]string {
	var rests [][]string
	// Several ** reach one position in exponentially many ways.
	seen := map[[2]int]bool{}
	var walk func(glob, dir []string)
	walk = func(glob, dir []string) {
		at := [2]int{len(glob), len(dir)}
		if seen[at] {
			return
		}
		seen[at] = true
		switch {
		case len(glob) == 0 || len(dir) == 0:
			rests = append(rests, glob)
		case glob[0] == "**":
			walk(glob[1:], dir)
			walk(glob, dir[1:])
		default:
			// A rule made from a path with captures spells them the same way.
			if ok, _ := path.Match(glob[0], dir[0]); ok || "/"+glob[0] == anchor(dir[:1]) {
				walk(glob[1:], dir[1:])
			}
		}
	}
	walk(glob, dir)
	return rests
}

// anchor returns the start of a rule about what is below dir.
func anchor(dir []string) string {
	if len(dir) == 0 {
		return ""
	}
	return "/" + escape(join(dir), ignore.Escape)
}

// escape quotes all of text but its captures.
func escape(text string, quote func(string) string) string {
	for i := range len(text) {
		if name := pattern.NameAt(text, i); name != "" {
			end := i + len(name) + len("{}")
			return quote(text[:i]) + text[i:end] + escape(text[end:], quote)
		}
	}
	return quote(text)
}

// excludeRules restates the alternatives of an ArtifactGenerator's doublestar pattern
// as gitignore rules. Each is tried from the source's root, from the literal start
// of the copy, and, if it has no slash, on each name that the copy walks over.
func excludeRules(alternatives []string, want layer) []string {
	var rules []string
	for _, text := range alternatives {
		root, glob := anchor(want.from), strings.Split(text, "/")
		switch {
		case slices.Contains(glob, "") || slices.Contains(glob, "."):
		case len(glob) == 1:
			above := want.glob[:max(len(want.glob)-1, 0)]
			if want.extract {
				above = nil
			}
			rules = append(rules, path.Join("/", root, join(above), "**", strings.ReplaceAll(text, "**", "*")))
		default:
			for _, rest := range append(descend(glob, want.from), glob) {
				if rule := root + "/" + join(rest); len(rest) > 0 && !slices.Contains(rules, rule) {
					rules = append(rules, rule)
				}
			}
		}
	}
	return rules
}
