package tree

import (
	"path"
	"testing"
)

func TestCheckPath(t *testing.T) {
	for _, name := range []string{"a", ".hidden/b.yaml", "..a", "a..", "größe/日本 語"} {
		if err := CheckPath(name); err != nil {
			t.Error(err)
		}
	}
	for name, want := range map[string]string{
		"":          "names no file",
		".":         "names no file",
		"..":        "leaves its root",
		"/a":        "leaves its root",
		"a/../../b": "leaves its root",
		"a//b":      "shortest form",
		"a/":        "shortest form",
		`a\b`:       "backslash",
		"a../b":     `ends in ".."`,
		"a\xff":     "UTF-8",
		"a\nb":      "control character",
	} {
		wantError(t, CheckPath(name), want)
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{".", "a"}: true, {"a", "a"}: true, {"a", "a/b"}: true,
		{"a", "ab"}: false, {"a/b", "a"}: false, {"a", "."}: false,
	} {
		if got := Within(pair[0], pair[1]); got != want {
			t.Errorf("Within%q = %v", pair, got)
		}
	}
}

func TestRel(t *testing.T) {
	paths := []string{".", "a", "ab", "a/b", "a/b/c", "a/c", ".x/y"}
	for _, dir := range paths {
		for _, name := range paths {
			if rel := Rel(dir, name); path.Join(dir, rel) != name || path.Clean(rel) != rel || path.IsAbs(rel) {
				t.Errorf("Rel(%q, %q) = %q", dir, name, rel)
			}
		}
	}
	if got := Rel("a/b", "a/c"); got != "../c" {
		t.Errorf("got %q, want the shortest way", got)
	}
}
