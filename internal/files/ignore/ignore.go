// Package ignore decides which files stay out of an artifact, and predicts which
// ones the cluster drops from it. It matches with Flux's own gitignore matcher:
// each file is judged on its own and the last matching pattern wins, so that,
// unlike in Git, a negation reaches below an ignored directory.
package ignore

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/fluxpack/fluxpack/internal/report"
)

// FileName is the file that holds the patterns of a directory.
const FileName = sourceignore.IgnoreFile

// Rule is one pattern and where it was written.
type Rule struct {
	Pattern string
	// Place is zero for Flux's default list.
	Place report.Place
	// Given marks an entry of check.given, which no negation undoes.
	Given bool
}

// IsDefault reports whether r comes from Flux's default list.
func (r Rule) IsDefault() bool { return r.Place == report.Place{} }

// String names the rule within a sentence.
func (r Rule) String() string {
	if r.IsDefault() {
		return fmt.Sprintf("%q in Flux's default ignore list", r.Pattern)
	}
	if r.Given {
		return fmt.Sprintf("%q of check.given in %s", r.Pattern, r.Place)
	}
	return fmt.Sprintf("%q in %s", r.Pattern, r.Place)
}

// Matcher is a Rule that is ready to match paths from a source's root.
type Matcher struct {
	Rule
	pattern gitignore.Pattern
	negated bool
	// anchor is the segments that every match starts with; they may hold wildcards.
	anchor []string
	// needle is text that every match holds. Looking for it rules out most paths at a tenth of the cost.
	needle string
}

// Compile prepares a rule that applies below dir. It matches as text, which is
// rule.Pattern unless the caller has mended that.
func Compile(rule Rule, text, dir string) Matcher {
	text = portable(text)
	m := Matcher{Rule: rule, pattern: gitignore.ParsePattern(text, segments(dir))}
	text, m.negated = strings.CutPrefix(text, "!")
	m.anchor, m.needle = segments(Escape(dir)), longestLiteral(text)
	text = strings.TrimRight(text, " /")
	if strings.Contains(text, "/") {
		fixed, _, _ := strings.Cut(text, "**")
		m.anchor = append(m.anchor, strings.FieldsFunc(fixed, func(r rune) bool { return r == '/' })...)
	}
	return m
}

// longestLiteral stops at the first character class or escape, whose end it does not look for.
func longestLiteral(text string) (longest string) {
	if i := strings.IndexAny(text, `[\`); i >= 0 {
		text = text[:i]
	}
	for literal := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("*?/ ", r) }) {
		if len(literal) > len(longest) {
			longest = literal
		}
	}
	return longest
}

// Matches reports whether the rule speaks of name, to hide it or to bring it back.
func (m *Matcher) Matches(name string, isDir bool) bool {
	return strings.Contains(name, m.needle) && m.pattern.Match(segments(name), isDir) != gitignore.NoMatch
}

// List is rules in rising order of priority.
type List []Matcher

// Defaults returns all four sets of Flux's default list.
func Defaults() List { return slices.Clip(defaults()) }

var defaults = sync.OnceValue(func() List {
	var list List
	for _, set := range []string{sourceignore.ExcludeVCS, sourceignore.ExcludeExt, sourceignore.ExcludeCI, sourceignore.ExcludeExtra} {
		for text := range strings.SplitSeq(set, ",") {
			list = append(list, Compile(Rule{Pattern: text}, text, "."))
		}
	}
	return list
})

// Hides returns the rule that keeps name out, if one does.
func (l List) Hides(name string, isDir bool) (Rule, bool) {
	for i := len(l) - 1; i >= 0; i-- {
		if !l[i].Matches(name, isDir) {
			continue
		}
		if l[i].negated {
			break
		}
		return l[i].Rule, true
	}
	return Rule{}, false
}

// MayKeepBelow reports whether a negation could bring back a file below dir.
func (l List) MayKeepBelow(dir string) bool {
	parts := segments(dir)
	return slices.ContainsFunc(l, func(m Matcher) bool {
		for i := range min(len(parts), len(m.anchor)) {
			if ok, _ := path.Match(m.anchor[i], parts[i]); !ok {
				return false
			}
		}
		return m.negated
	})
}

// Escape returns the pattern text that matches name and nothing else. It uses
// character classes, which mean the same on every system.
func Escape(name string) string {
	name = escaper.Replace(name)
	if trimmed, ok := strings.CutSuffix(name, " "); ok {
		return trimmed + "[ ]"
	}
	return name
}

var escaper = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// portable rewrites backslash escapes, which the matcher takes for separators on Windows.
func portable(text string) string {
	var out strings.Builder
	inClass := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c != '\\' || i+1 == len(text) {
			inClass = c == '[' || inClass && c != ']'
			out.WriteByte(c)
			continue
		}
		i++
		c = text[i]
		switch {
		case inClass || c == '\\':
			out.Write([]byte{'\\', c})
		case strings.IndexByte("*?[! ", c) >= 0:
			out.Write([]byte{'[', c, ']'})
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

func segments(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}
