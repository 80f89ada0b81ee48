package builder

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	kz         = "kustomization.yaml"
	annotating = component + "commonAnnotations: {a: b}\n"
	secret     = "hunter2"
)

// artifact holds files that came from the directory deploy of a source.
func artifact(t *testing.T, content files, hidden ...string) Source {
	t.Helper()
	var list []tree.File
	for name, text := range content {
		list = append(list, tree.File{Path: name, Data: []byte(text), Origin: tree.Origin{Path: "deploy/" + name}})
	}
	tr, err := tree.New(list)
	if err != nil {
		t.Fatal(err)
	}
	rules := map[string]ignore.Rule{}
	for _, name := range hidden {
		rules[name] = ignore.Rule{Pattern: "*" + path.Ext(name)}
	}
	return Source{Files: tr, Hidden: rules, Parser: yamldoc.NewParser(limit.Limits{})}
}

// expect compares findings with patterns of the form "rule place|text|text".
func expect(t *testing.T, found []report.Finding, want ...string) {
	t.Helper()
	if len(found) != len(want) {
		t.Fatalf("want %q, got %+v", want, found)
	}
	for i, f := range found {
		got := fmt.Sprintf("%s %s: %s; %s", f.Rule, strings.TrimPrefix(f.Place.String(), "deploy/"), f.Message, f.Remedy)
		if f.Remedy == "" || strings.Contains(got, secret) {
			t.Errorf("no remedy, or a value is quoted: %s", got)
		}
		for part := range strings.SplitSeq(want[i], "|") {
			if !strings.Contains(got, part) {
				t.Errorf("want %q in %s", part, got)
			}
		}
	}
}

func TestMissingPath(t *testing.T) {
	a := artifact(t, files{"web/cm.yaml": cm("a"), "prod/api.yaml": cm("b"), "prod/" + kz: ""}, "old/cm.yaml")
	for dir, want := range map[string]string{
		"./deploy/web":    "did you mean ./web?",
		"deploy":          "did you mean ./?",
		"prdo":            "did you mean ./prod?",
		"./prod/api.yaml": "is a file|split: true|./prod/api",
		"prod/" + kz:      "is a file|its directory, ./prod",
		"prod/api":        "split: true",
		"old":             `hidden by "*.yaml"|"!/deploy/old"`,
		"elsewhere":       "add an include",
	} {
		expect(t, a.Build(flux.Kustomization{Path: dir}.Dir(), flux.BuildSpec{}).Findings, "missing-path|"+want)
	}
	for _, dir := range []string{"/web/", "./web", "../web"} {
		expect(t, a.Build(flux.Kustomization{Path: dir}.Dir(), flux.BuildSpec{}).Findings)
	}
}

func TestHiddenReferences(t *testing.T) {
	a := artifact(t, files{"app/" + kz: "resources: [sub]\nconfigMapGenerator:\n- name: ui\n  files:\n  - logo.png\n  - theme.zip\n", "app/sub/cm.yaml": cm("a")},
		"app/logo.png", "app/theme.zip", "app/sub/"+kz)
	expect(t, a.Build("app", flux.BuildSpec{}).Findings,
		`build app/kustomization.yaml:1|"!/deploy/app/sub/kustomization.yaml"`,
		`:5|"*.png" in Flux's default ignore list|"!/deploy/app/logo.png"`, `:6|"*.zip"`)
}

func TestRemoteReferences(t *testing.T) {
	got := artifact(t, files{kz: "resources:\n- https://me:hunter2@example.test/a.yaml?token=hunter2\n" +
		"- git@example.test:org/repo//base?ref=hunter2\n- https://me:x/?hunter2@example.test/b\n- https://hunter2@example.test/c@v1\n"}).Build(".", flux.BuildSpec{})
	expect(t, got.Findings, `remote-reference kustomization.yaml:2|"https://example.test/a.yaml"|vendor: true`,
		`"example.test:org/repo//base"`, `"https://example.test/b"`, `"https://example.test/c@v1"`)
	if report.HasErrors(got.Findings) {
		t.Errorf("got %+v", got)
	}
}

func TestSpecComponents(t *testing.T) {
	a := artifact(t, files{"app/cm.yaml": cm("a"), "c/" + kz: annotating})
	o := flux.BuildSpec{Components: []string{"../c", "../gone", "https://example.test/c"}}
	expect(t, a.Build("app", o).Findings, `"../gone" in spec.components is not in`, "not a local, relative path")
	o.IgnoreMissingComponents = true
	got := a.Build("app", o)
	expect(t, got.Findings, "not a local, relative path")
	if diff := cmp.Diff([]string{"app/cm.yaml", "c/" + kz}, got.Graph.Reads()); diff != "" {
		t.Error(diff)
	}
}

func TestReads(t *testing.T) {
	plugin := func(kind, rest string) string {
		return "apiVersion: builtin\nkind: " + kind + "\nmetadata: {name: x}\n" + rest + "\n"
	}
	a := artifact(t, files{
		"a.yaml": cm("a"), "b.YAML": cm("b"), "c.json": `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"}}`, "package.json": "{}",
		"k/" + kz:      "resources: [gone.yaml]\ntransformers:\n- t.yaml\n- more\n- |\n  {apiVersion: builtin, kind: PatchTransformer, metadata: {name: i}, path: p3}\ngenerators: [g.yaml]\n",
		"k/t.yaml":     plugin("PatchTransformer", "path: p1") + "---\n" + plugin("ReplacementTransformer", "replacements: [{path: r}]"),
		"k/g.yaml":     plugin("SecretGenerator", "files: [key=f]\nenvs: [e]"),
		"k/more/" + kz: "resources: [t.yaml]", "k/more/t.yaml": plugin("PatchStrategicMergeTransformer", "paths: [p2]"),
		"k/p1": "", "k/p2": "", "k/p3": "", "k/r": "", "k/f": "", "k/e": "", "k/unused.json": cm("u"),
	})
	want := strings.Fields("a.yaml k/e k/f k/g.yaml k/kustomization.yaml k/more/kustomization.yaml k/more/t.yaml k/p1 k/p2 k/p3 k/r k/t.yaml")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			got := a.Build(".", flux.BuildSpec{}).Graph.Reads()
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
	wg.Wait()
}

func TestStandaloneAndHasObjects(t *testing.T) {
	a := artifact(t, files{
		"base/" + kz: cm("k"), "c/" + kz: annotating, "prod/" + kz: "resources: [../base]", "self/Kustomization": "resources: [.]",
		"a.YML": "x: 1\n---\n" + cm("a"), "a.txt": cm("a"), "values.yaml": "kind: x\nmetadata: {name: y}",
	})
	if diff := cmp.Diff([]string{"prod", "self"}, kustomize.GraphOfTree(a.Files, a.Parser).Standalone()); diff != "" {
		t.Error(diff)
	}
	for name, want := range map[string]bool{"a.YML": true, "a.txt": false, "values.yaml": false, "base/" + kz: false, "gone.yaml": false} {
		if hasObjects(a, name) != want {
			t.Errorf("HasObjects(%s) is not %v", name, want)
		}
	}
}

func TestAliasesAreBounded(t *testing.T) {
	bomb := "l0: &l0 [x, x]\n"
	for i := 1; i < 80; i++ {
		bomb += fmt.Sprintf("l%d: &l%d [*l%d, *l%d]\n", i, i, i-1, i-1)
	}
	for _, content := range []files{
		{"a.yaml": cm("a") + bomb},
		{kz: bomb},
		{"a.yaml": cm("a") + "x: &x " + strings.Repeat("x", 1<<20) + "\ny: [" + strings.Repeat("*x, ", 100) + "]"},
		{kz: "transformers: [t.yaml]", "t.yaml": fmt.Sprintf("apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: x}\npatch: %q", bomb)},
		{kz: "patches: [{path: p.yaml}]", "p.yaml": bomb},
		{kz: fmt.Sprintf("patches: [{patch: %q}]", bomb)},
	} {
		expect(t, artifact(t, content).Build(".", flux.BuildSpec{}).Findings, "limit|aliases limit")
	}
	expect(t, artifact(t, files{"a.yaml": cm("a") + "data: &d {x: *d}\n"}).Build(".", flux.BuildSpec{}).Findings, "a.yaml:5|its own anchor")
}

func load(t *testing.T, root string) Source {
	t.Helper()
	var list []tree.File
	dir := os.DirFS(root)
	err := fs.WalkDir(dir, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(dir, name)
		list = append(list, tree.File{Path: name, Data: data})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	tr, err := tree.New(list)
	if err != nil {
		t.Fatal(err)
	}
	return Source{Files: tr, Parser: yamldoc.NewParser(limit.Limits{})}
}

func TestPublicRepositories(t *testing.T) {
	const root = "../../../../../shared/data/repos"
	if _, err := os.Stat(root); err != nil {
		t.Skipf("SKIPPED: no sample repositories: %v", err)
	}
	a, paths := load(t, root), 0
	for dir := range a.Files.Dirs() {
		entries, _ := a.Files.List(dir)
		for _, e := range entries {
			if kustomize.IsKustomization(e.Name) || hasObjects(a, path.Join(dir, e.Name)) {
				paths++
				if got := a.Build(dir, flux.BuildSpec{}); report.HasErrors(got.Findings) || len(got.Graph.Reads()) == 0 {
					t.Errorf("%s: %+v", dir, got)
				}
				break
			}
		}
	}
	if t.Logf("%d paths", paths); paths == 0 {
		t.Error("no path was examined")
	}
}

func hasObjects(s Source, name string) bool {
	f, _ := s.Files.File(name)
	return kustomize.HasObjects(s.Parser, f)
}
