package compose

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/testutil/proptest"
)

// drawFiles takes names from a small pool, so that they often meet, and content
// from what a tool that cuts or re-encodes YAML would damage.
func drawFiles(t *rapid.T) []tree.File {
	stems := rapid.SampledFrom(list{"a", "b", "web", "a-b", "é", "日 本", "{x}", "[y]", strings.Repeat("long", 30)})
	pieces := rapid.SampledFrom(list{
		"---\n", "--- # c\r\n", "a: 1\n", "b: |\n  ---\n", "...\n", "\ufeff", "\t", " ", "\xe9", "# é\r\n", "sops: {mac: x}",
	})
	file := rapid.Custom(func(t *rapid.T) tree.File {
		return tree.File{
			Path: path.Join(rapid.SliceOfN(stems, 1, 3).Draw(t, "name")...) +
				rapid.SampledFrom(list{".yaml", ".yaml", ".yml", ".json", ".txt"}).Draw(t, "extension"),
			Data:       []byte(strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "content"), "")),
			Executable: rapid.Bool().Draw(t, "executable"),
		}
	})
	return rapid.SliceOfNDistinct(file, 1, 8, func(f tree.File) string { return f.Path }).Draw(t, "files")
}

func composeFrom(files tree.Reader, include ...inc) (*Result, error) {
	return Compose(config.Artifact{Include: include}, map[string]*Source{"": NewSource(files, SourceOptions{})},
		yamldoc.NewParser(limit.Limits{}))
}

func need[T any](value T, err error) T {
	if err != nil {
		panic(err) // rapid reports it as a failure, and shrinks the case
	}
	return value
}

// contents describes each file, under the name that key gives it.
func contents(files []tree.File, key func(tree.File) string) map[string]string {
	all := map[string]string{}
	for _, f := range files {
		all[key(f)] += fmt.Sprintf("%q %t", f.Data, f.Executable)
	}
	return all
}

func ownPath(f tree.File) string { return f.Path }

func TestAnArtifactAsASourceGivesItselfBack(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		files, toPath := drawFiles(t), rapid.SampledFrom(list{".", "to", "to/é"}).Draw(t, "toPath")
		want := need(pack.Pack(need(tree.New(files)), pack.Metadata{}))

		moved := need(composeFrom(need(tree.New(files)), inc{ToPath: toPath}))
		unpacked := need(archive.Unpack(need(pack.Pack(moved.Files, pack.Metadata{})).Layer.Data, limit.Limits{}))
		back := need(composeFrom(unpacked, inc{FromPath: toPath}))

		if diff := cmp.Diff(contents(files, ownPath), contents(slices.Collect(back.Files.Files()), ownPath)); diff != "" {
			t.Fatal(diff)
		}
		if got := need(pack.Pack(back.Files, pack.Metadata{})); got.Manifest.Digest != want.Manifest.Digest {
			t.Fatalf("the digest went from %s to %s", want.Manifest.Digest, got.Manifest.Digest)
		}
	})
}

func TestSplitLosesNoByte(t *testing.T) {
	splits := rapid.SampledFrom([]config.Split{
		{Enabled: true},
		{Enabled: true, From: "{app}.yaml", To: "{app}/all.yaml", Pos: line(1)},
		{Enabled: true, From: "{app}.*", To: "{app}/"},
		{Enabled: true, From: "{dir}/{app}.yaml", To: "{app}/all.yaml"},
	})
	moved := 0
	proptest.Check(t, func(t *rapid.T) {
		files := drawFiles(t)
		r, err := composeFrom(need(tree.New(files)), inc{Split: splits.Draw(t, "split"), Optional: true})
		for _, found := range report.Findings(err) {
			if found.Rule != report.RuleSplit && found.Rule != report.RuleEmpty {
				t.Fatalf("refused for another reason than a clash: %+v", found)
			}
		}
		if err != nil {
			return
		}
		got := slices.Collect(r.Files.Files())
		want := contents(files, ownPath)
		if diff := cmp.Diff(want, contents(got, func(f tree.File) string { return f.Origin.Path })); diff != "" {
			t.Fatal(diff)
		}
		if !maps.Equal(want, contents(got, ownPath)) {
			moved++
		}
	})
	if moved == 0 {
		t.Error("no case moved a file")
	}
}
