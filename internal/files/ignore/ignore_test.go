package ignore

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/testutil/proptest"
)

var config = report.Place{File: "fluxpack.yaml", Line: 4}

func TestHides(t *testing.T) {
	for _, tt := range []struct{ patterns, name, want string }{
		{"", "a/logo.png", `"*.png" in Flux's default ignore list`},
		{"", "a/.sops.yaml", `"**/.sops.yaml" in Flux's default ignore list`},
		{"", ".github/workflows/ci.yaml", `".github/" in Flux's default ignore list`},
		{"", "a/cm.yaml", ""},
		{"docs/", "a/docs/x.md", `"docs/" in fluxpack.yaml:4`},
		{"docs/,!docs/keep.md", "docs/keep.md", ""},
		{"!keep.md,docs/", "docs/keep.md", `"docs/" in fluxpack.yaml:4`},
		{"./docs/", "docs/x.md", `"./docs/" in fluxpack.yaml:4`},
		{"./docs/", "a/docs/x.md", ""},
		{`a\*`, "ab", ""},
		{`a\*`, "a*", `"a\\*" in fluxpack.yaml:4`},
		{`\!a`, "!a", `"\\!a" in fluxpack.yaml:4`},
	} {
		own, _ := Parse(strings.Split(tt.patterns, ","), config)
		got := ""
		if rule, ok := slices.Concat(Defaults(), own).Hides(tt.name, false); ok {
			got = rule.String()
		}
		if got != tt.want {
			t.Errorf("%s under %q: hidden by %q, want %q", tt.name, tt.patterns, got, tt.want)
		}
	}
}

func TestNeedleChangesNoMatch(t *testing.T) {
	text := func(pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6), func(s []string) string { return strings.Join(s, "") })
	}
	matches := 0
	proptest.Check(t, func(t *rapid.T) {
		for range 200 {
			pattern := text("a", "b", "a", "/", "*", "**", "?", "[ab]", "[", "]", `\`, " ", "!").Draw(t, "pattern")
			name := text("a", "b", "/a", "/b", " ", "!").Draw(t, "name")
			m := Compile(Rule{}, pattern, ".")
			got := m.Matches(name, true)
			if m.needle = ""; got != m.Matches(name, true) {
				t.Fatalf("%q on %q gives %v only with the needle", pattern, name, got)
			}
			if got {
				matches++
			}
		}
	})
	if matches == 0 {
		t.Error("no pattern matched")
	}
}

func TestDefaultsAreThoseOfFlux(t *testing.T) {
	flux := sourceignore.NewDefaultMatcher(nil, nil)
	for _, rule := range Defaults() {
		base := strings.NewReplacer("**/", "", "*", "x", "/", "").Replace(rule.Pattern)
		for _, name := range []string{base, "a/" + base, base + "/a", base + "x", "a/" + base + "/b"} {
			for _, isDir := range []bool{false, true} {
				if _, got := Defaults().Hides(name, isDir); got != flux.Match(segments(name), isDir) {
					t.Errorf("%s (a directory: %v) is hidden: %v, unlike in Flux", name, isDir, got)
				}
			}
		}
	}
}

func TestMayKeepBelow(t *testing.T) {
	for pattern, want := range map[string]bool{
		"a/b/c": false, "!*.yaml": true, "!/a/b/c": true, "!a/*/c": true, "!/a": true, "!**/c": true, "!/x/b": false, "!a/x/**": false,
	} {
		if list, _ := Parse([]string{pattern}, config); list.MayKeepBelow("a/b") != want {
			t.Errorf("%s reaches below a/b: want %v", pattern, want)
		}
	}
}

func TestCluster(t *testing.T) {
	names := []string{".gitignore", "a/.sops.yaml", "a/cm.yaml", "a/logo.png", "b/cm.yaml"}
	for _, tt := range []struct {
		name  string
		rules map[string]string
		want  []string
	}{
		{"the defaults", nil, []string{"a/cm.yaml", "b/cm.yaml"}},
		{"comments are no patterns", map[string]string{FileName: "# x\n\n"}, []string{"a/cm.yaml", "b/cm.yaml"}},
		{"one pattern leaves only the VCS defaults", map[string]string{"b/" + FileName: "cm.yaml"},
			[]string{"a/.sops.yaml", "a/cm.yaml", "a/logo.png"}},
		{"a child overrides its parent", map[string]string{FileName: "a/\nb/", "b/" + FileName: "!cm.yaml"}, []string{"b/cm.yaml"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var files []tree.File
			for _, name := range names {
				files = append(files, tree.File{Path: name})
			}
			for name, text := range tt.rules {
				files = append(files, tree.File{Path: name, Data: []byte(text)})
			}
			all, err := tree.New(files)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for f := range Cluster(all).Files() {
				if len(f.Data) == 0 {
					got = append(got, f.Path)
				}
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestKeepLosesNothingWhateverTheNames(t *testing.T) {
	name := rapid.StringMatching(`(\.github/|[a*?!#\[\] ^-]{1,3}d/)?[a*?!#\[\] ^-]{1,4}(\.png|\.yaml)?`)
	proptest.Check(t, func(t *rapid.T) {
		var files []tree.File
		for _, name := range rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "names") {
			files = append(files, tree.File{Path: name})
		}
		all, err := tree.New(files, ".circleci")
		if err != nil {
			t.Fatal(err)
		}
		kept, err := Keep(all)
		if err != nil {
			t.Fatal(err)
		}
		if left := Cluster(kept); left.Len() != len(files)+1 || !left.IsDir(".circleci") {
			t.Fatalf("the cluster keeps %d of %d files", left.Len()-1, len(files))
		}
	})
}
