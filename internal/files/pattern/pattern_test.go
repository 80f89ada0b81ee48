package pattern

import (
	"maps"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fluxpack/fluxpack/internal/testutil/proptest"
)

func TestMatch(t *testing.T) {
	none := Captures{}
	for _, tc := range []struct {
		pattern, name string
		want          Captures // nil for no match
	}{
		{".", "./", none},
		{"/", "./", none},
		{"./apps/web", "apps/web/", none},
		{"apps/*", "apps/web.yaml", none},
		{"apps/*", "apps/.env", none},
		{"apps/*", "apps/web/cm.yaml", nil},
		{"apps/*/", "apps/web.yaml", nil},
		{"apps/*/", "apps/web/", none},
		{"**/*.yaml", "cm.yaml", none},
		{"a/**/z", "a/b/c/z", none},
		{"a/**", "a/", nil},
		{"a/**", "a/b/c", none},
		{"apps/{app}/", "apps/web/", Captures{"app": "web"}},
		{"apps/{app}/", "apps/.git/", nil},
		{"x{app}", "x..", nil},
		{".env.{stage}", ".env.dev", Captures{"stage": "dev"}},
		{"{app}.yaml", ".yaml", nil},
		{"{app}-{env}.yaml", "my-shop-dev.yaml", Captures{"app": "my-shop", "env": "dev"}},
		{"{app}/{app}.yaml", "web/web.yaml", Captures{"app": "web"}},
		{"{app}/{app}.yaml", "web/api.yaml", nil},
		{"{app}{last}", "café", Captures{"app": "caf", "last": "é"}},
		{"${app}.yaml", "web.yaml", nil},
		{"${app}.yaml", "${app}.yaml", none},
		{"a?[b]", "a?[b]", none},
	} {
		p, err := Parse(tc.pattern)
		if err != nil {
			t.Fatal(err)
		}
		got, ok := p.Match(path.Clean(tc.name), strings.HasSuffix(tc.name, "/"))
		if ok != (tc.want != nil) || !maps.Equal(got, tc.want) {
			t.Errorf("%q on %q = %v, %v; want %v", tc.pattern, tc.name, got, ok, tc.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"../x": "leaves its root", "a/../../x": "leaves its root", "**.yaml": "stands alone", `apps\web`: "backslash",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", text, err, want)
		}
	}
}

func TestPruningLosesNoMatch(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		join := func(label string, parts ...string) string {
			return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4).Draw(t, label), "/")
		}
		p, err := Parse(join("pattern", "a", "b", "*", "**", "{x}", "a{y}"))
		if err != nil {
			t.Fatal(err)
		}
		name := join("name", "a", "b", "ab", ".h")
		if _, ok := p.Match(name, false); !ok {
			return
		}
		for dir := name; dir != "."; {
			if dir = path.Dir(dir); !p.MayMatchBelow(dir) {
				t.Fatalf("%q matches, but %q would be pruned", name, dir)
			}
		}
	})
}

func TestEscapedNameIsLiteral(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a$*{}?\[\]!#é]{1,8}`).Draw(t, "name")
		p, err := Parse(Escape(name))
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := p.Literal(); !ok || got != name {
			t.Fatalf("Literal() = %q, %v", got, ok)
		}
	})
}

func TestFillReadsNothingTwice(t *testing.T) {
	got := Fill("{a}/{b}/${a}/{c}", Captures{"a": "{b}", "b": "x"})
	if want := "{b}/x/${a}/{c}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
