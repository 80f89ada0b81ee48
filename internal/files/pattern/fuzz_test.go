package pattern

import (
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

func FuzzMatch(f *testing.F) {
	for _, seed := range [][2]string{
		{"apps/{app}/**/*.yaml", "apps/web/a/b.yaml"}, {"{a}-{b}/{a}/", "x-y-z/x-y"}, {"{a}{b}", "café"},
		{`\{a\}/${b}`, "{a}/${b}"}, {"a/../../{b}", "b"}, {"x{a}", "x.."},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		p, err := Parse(text)
		if err != nil || tree.CheckPath(name) != nil || !utf8.ValidString(text) {
			return
		}
		if tree.Escapes(p.Prefix()) {
			t.Fatalf("the prefix %q leaves the root", p.Prefix())
		}
		if escaped, err := Parse(Escape(name)); err != nil {
			t.Fatal(err)
		} else if literal, _ := escaped.Literal(); literal != name {
			t.Fatalf("%q is escaped as the pattern for %q", name, literal)
		}
		captures, ok := p.Match(name, true)
		if !ok {
			return
		}
		if !tree.Within(p.Prefix(), name) || !p.MayMatchBelow(path.Dir(name)) || len(captures) != len(p.Names()) {
			t.Fatalf("the match, with %q, lies where no walk from %q looks, or lacks a capture", captures, p.Prefix())
		}
		for _, value := range captures {
			if value == "" || value[0] == '.' || strings.Contains(value, "/") || !utf8.ValidString(value) {
				t.Fatalf("the capture %q cannot name a directory", value)
			}
		}
		if !strings.ContainsAny(text, `*\`) && path.Clean(text) == text {
			if filled := strings.TrimPrefix(Fill(text, captures), "/"); filled != name {
				t.Fatalf("its captures fill the pattern as %q", filled)
			}
		}
	})
}

// FuzzExpandBraces checks that the alternatives are few, and have no group left.
func FuzzExpandBraces(f *testing.F) {
	f.Add(`{a,{b,c}}/\{d\}/[{]{e,}`)
	f.Fuzz(func(t *testing.T, text string) {
		all, ok := ExpandBraces(text)
		for _, one := range all {
			if ok && (len(all) > MaxAlternatives || firstGroup(one) != nil) {
				t.Fatalf("got %q", all)
			}
		}
	})
}
