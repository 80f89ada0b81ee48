package diagnose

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
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

type files map[string]string

const (
	kz        = "kustomization.yaml"
	component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {a: b}\n"
	secret    = "hunter2"
)

// cm is a ConfigMap of four lines.
func cm(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// artifact holds files that came from the directory deploy of a source.
func artifact(t *testing.T, content files, hidden ...string) *Artifact {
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
	return New(tr, rules, limit.Limits{})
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
		expect(t, a.Path(dir, Options{At: report.Place{File: "fluxpack.yaml", Line: 7}}).Findings, "missing-path fluxpack.yaml:7|"+want)
	}
	for _, dir := range []string{"/web/", "./web", "../web"} {
		expect(t, a.Path(dir, Options{}).Findings)
	}
}

func TestHiddenReferences(t *testing.T) {
	a := artifact(t, files{"app/" + kz: "resources: [sub]\nconfigMapGenerator:\n- name: ui\n  files:\n  - logo.png\n  - theme.zip\n", "app/sub/cm.yaml": cm("a")},
		"app/logo.png", "app/theme.zip", "app/sub/"+kz)
	expect(t, a.Path("app", Options{}).Findings,
		`build app/kustomization.yaml:1|"!/deploy/app/sub/kustomization.yaml"`,
		`:5|"*.png" in Flux's default ignore list|"!/deploy/app/logo.png"`, `:6|"*.zip"`)
}

func TestRemoteReferences(t *testing.T) {
	got := artifact(t, files{kz: "resources:\n- https://me:hunter2@example.test/a.yaml?token=hunter2\n" +
		"- git@example.test:org/repo//base?ref=hunter2\n- https://me:x/?hunter2@example.test/b\n- https://hunter2@example.test/c@v1\n"}).Path(".", Options{})
	expect(t, got.Findings, `remote-reference kustomization.yaml:2|"https://example.test/a.yaml"|vendor: true`,
		`"example.test:org/repo//base"`, `"https://example.test/b"`, `"https://example.test/c@v1"`)
	if report.HasErrors(got.Findings) {
		t.Errorf("got %+v", got)
	}
}

func TestSpecComponents(t *testing.T) {
	a := artifact(t, files{"app/cm.yaml": cm("a"), "c/" + kz: component})
	o := Options{Components: []string{"../c", "../gone", "https://example.test/c"}}
	expect(t, a.Path("app", o).Findings, `"../gone" in spec.components is not in`, "not a local, relative path")
	o.IgnoreMissingComponents = true
	got := a.Path("app", o)
	expect(t, got.Findings, "not a local, relative path")
	if diff := cmp.Diff([]string{"app/cm.yaml", "c/" + kz}, got.Read); diff != "" {
		t.Error(diff)
	}
}

func TestReadAndSkipped(t *testing.T) {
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
	want := Result{
		Read:    strings.Fields("a.yaml k/e k/f k/g.yaml k/kustomization.yaml k/more/kustomization.yaml k/more/t.yaml k/p1 k/p2 k/p3 k/r k/t.yaml"),
		Skipped: []string{"b.YAML", "c.json"},
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			got := a.Path(".", Options{})
			got.Findings = nil
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
	wg.Wait()
}

func TestStandaloneAndIsManifest(t *testing.T) {
	a := artifact(t, files{
		"base/" + kz: cm("k"), "c/" + kz: component, "prod/" + kz: "resources: [../base]", "self/Kustomization": "resources: [.]",
		"a.YML": "x: 1\n---\n" + cm("a"), "a.txt": cm("a"), "values.yaml": "kind: x\nmetadata: {name: y}",
	})
	if diff := cmp.Diff([]string{"prod", "self"}, a.Standalone()); diff != "" {
		t.Error(diff)
	}
	for name, want := range map[string]bool{"a.YML": true, "a.txt": false, "values.yaml": false, "base/" + kz: false, "gone.yaml": false} {
		if a.IsManifest(name) != want {
			t.Errorf("IsManifest(%s) is not %v", name, want)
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
		expect(t, artifact(t, content).Path(".", Options{}).Findings, "limit|aliases limit")
	}
	expect(t, artifact(t, files{"a.yaml": cm("a") + "data: &d {x: *d}\n"}).Path(".", Options{}).Findings, "a.yaml:5|its own anchor")
}

func load(t *testing.T, root string) *Artifact {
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
	return New(tr, nil, limit.Limits{})
}

func TestPublicRepositories(t *testing.T) {
	const root = "../../../../shared/data/repos"
	if _, err := os.Stat(root); err != nil {
		t.Skipf("SKIPPED: no sample repositories: %v", err)
	}
	a, paths := load(t, root), 0
	for dir := range a.files.Dirs() {
		entries, _ := a.files.List(dir)
		for _, e := range entries {
			if kustomize.IsKustomization(e.Name) || a.IsManifest(path.Join(dir, e.Name)) {
				paths++
				if got := a.Path(dir, Options{}); report.HasErrors(got.Findings) || len(got.Read) == 0 {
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
