package e2e_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// A fact is an input, what Flux does with it, and what fluxpack must do about that.
type fact struct {
	name  string
	files rig.Files
	// path and spec are the Flux Kustomization's. The default path is the root.
	path, spec        string
	noTargetNamespace bool

	// Given the files as they are, Flux fails with a message that holds
	// fluxFails. Without one it becomes ready and applies fluxApplies.
	fluxFails   string
	fluxApplies []string

	// include is fluxpack's only include. The default is the whole directory.
	include string
	// findings are all that fluxpack reports, as "severity rule file:line".
	findings []string
	// mended is what Flux applies from fluxpack's artifact, where that differs
	// from what it does with the files as they are.
	mended []string
}

func facts() []fact {
	const (
		logo      = "\x89PNG\r\n\x1a\n\x00\xff"
		generator = "configMapGenerator:\n  - name: ui\n    files:\n      - logo.png\ngeneratorOptions: {disableNameSuffixHash: true}\n"
		sopsRules = "creation_rules: []\n"
		list      = "apiVersion: v1\nkind: List\nitems:\n" +
			"  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: &shared {value: x}}\n" +
			"  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: *shared}\n"
	)
	a, b := configMap("a", "1"), configMap("b", "1")
	both := a + "---\n" + b
	onlyA, aAndB, ui := []string{"ConfigMap/a"}, []string{"ConfigMap/a", "ConfigMap/b"}, []string{"ConfigMap/ui"}
	withLogo := rig.Files{"app/kustomization.yaml": generator, "app/logo.png": logo}
	withSOPSRules := rig.Files{"a.yaml": a, ".sops.yaml": sopsRules, ".sourceignore": "*.md\n"}

	return []fact{
		{
			name: "path is a file", files: rig.Files{"a.yaml": a}, path: "a.yaml",
			fluxFails: "not a directory", findings: []string{"error missing-path fluxpack.yaml:6"},
		},
		{
			name: "path is missing", files: rig.Files{"app/a.yaml": a}, path: "apps",
			fluxFails: "path not found", findings: []string{"error missing-path fluxpack.yaml:6"},
		},
		{
			name: "png", files: withLogo, path: "app",
			fluxFails: "logo.png", findings: []string{"error build app/kustomization.yaml:4"},
		},
		{
			name: "png in an overlay", files: withLogo, path: "app",
			fluxFails: "logo.png", include: "{overlay: app}", mended: ui,
		},
		{
			name: "png brought back", files: withLogo, path: "app",
			fluxFails: "logo.png", include: `{fromPath: ., ignore: ["!logo.png"]}`, mended: ui,
		},
		{
			name:        "png in sourceignore",
			files:       rig.Files{"kustomization.yaml": generator, "logo.png": logo, ".sourceignore": "!/logo.png\n"},
			fluxApplies: ui,
		},
		{name: "sops rules", files: withSOPSRules, fluxFails: ".sops.yaml", mended: onlyA},
		{
			name: "sops rules brought back", files: withSOPSRules, fluxFails: ".sops.yaml",
			include: `{fromPath: ., ignore: ["!.sops.yaml"]}`, findings: []string{"error build .sops.yaml:1"},
		},
		{
			name: "sops rules beside a png",
			files: rig.Files{
				"app/kustomization.yaml": generator, "app/logo.png": logo,
				".sops.yaml": sopsRules, ".sourceignore": "!logo.png\n",
			},
			fluxFails: ".sops.yaml", mended: ui,
		},
		{
			name: "no object", files: rig.Files{"a.yaml": a, "values.yaml": "replicas: 2\n"},
			fluxFails: "values.yaml", findings: []string{"error build values.yaml:1"},
		},
		{
			name:        "json",
			files:       rig.Files{"a.yaml": a, "b.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`},
			fluxApplies: onlyA, findings: []string{"warning skipped-file b.json:1"},
		},
		{
			name: "upper case", files: rig.Files{"a.yaml": a, "b.YAML": b},
			fluxApplies: onlyA, findings: []string{"warning skipped-file b.YAML:1"},
		},
		{
			name: "utf-16", files: rig.Files{"a.yaml": inUTF16(both)},
			fluxApplies: onlyA, findings: []string{"warning encoding a.yaml"}, mended: aAndB,
		},
		{name: "bom", files: rig.Files{"a.yaml": "\ufeff" + both}, fluxApplies: aAndB},
		{name: "crlf", files: rig.Files{"a.yaml": strings.ReplaceAll(both, "\n", "\r\n")}, fluxApplies: aAndB},
		{name: "separator with comment", files: rig.Files{"a.yaml": a + "--- # next\n" + b}, fluxApplies: aAndB},
		{
			name:        "only comments",
			files:       rig.Files{"a.yaml": "# head\n---\n" + a + "---\n# nothing\n---\n" + b, "c.yaml": "# nothing\n"},
			fluxApplies: aAndB,
		},
		{name: "anchors in a list", files: rig.Files{"a.yaml": list}, fluxApplies: aAndB},
		{
			name: "same object twice", files: rig.Files{"a.yaml": a, "copy.yaml": b + "---\n" + a},
			fluxFails: "already registered id", findings: []string{"error build copy.yaml:8"},
		},
		{
			name: "same key twice", files: rig.Files{"a.yaml": a + "  value: again\n"},
			fluxFails: "already defined", findings: []string{"error build a.yaml:7"},
		},
		{
			name: "undefined variable", files: rig.Files{"a.yaml": configMap("a", "${VAR}")},
			spec:      "postBuild: {substitute: {OTHER: x}}",
			fluxFails: "VAR", findings: []string{"error substitution a.yaml:6", "warning unused-variable fluxpack.yaml:6"},
		},
		{
			name: "variable becomes a number", files: rig.Files{"a.yaml": configMap("a", "${PORT}")},
			spec:      `postBuild: {substitute: {PORT: "8080"}}`,
			fluxFails: "expected string", findings: []string{"error substitution a.yaml:6"},
		},
		{
			name: "variable stays text", files: rig.Files{"a.yaml": configMap("a", "port ${PORT}, $${HOME}")},
			spec: `postBuild: {substitute: {PORT: "8080"}}`, fluxApplies: onlyA,
		},
		{
			name: "no namespace", files: rig.Files{"a.yaml": a}, noTargetNamespace: true,
			fluxFails: "namespace not specified", findings: []string{"warning no-namespace a.yaml:1"},
		},
		{
			name: "base outside", files: rig.Files{"kustomization.yaml": "resources:\n  - a.yaml\n  - ../base\n", "a.yaml": a},
			fluxFails: "../base", findings: []string{"error build kustomization.yaml:3"},
		},
		{name: "only a readme", files: rig.Files{"README.md": "# App\n"}, findings: []string{"error empty fluxpack.yaml:6"}},
		{
			name: "no resources", files: rig.Files{"kustomization.yaml": "resources: []\n"},
			findings: []string{"error empty fluxpack.yaml:6"},
		},
	}
}

// Every input goes to Flux twice: as it is, which shows what Flux does, and
// through fluxpack, which must foresee that or mend it.
func TestFluxpackForeseesFlux(t *testing.T) {
	t.Parallel()
	for _, f := range facts() {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			t.Run("flux", func(t *testing.T) {
				url := env.Registry.NewRepository(t)
				rig.PushRaw(t, url, f.files)
				f.expectOfFlux(t, url, f.fluxFails, f.fluxApplies)
			})
			t.Run("fluxpack", f.expectOfFluxpack)
		})
	}
}

func (f fact) expectOfFlux(t *testing.T, url, failure string, objects []string) {
	t.Helper()
	ns := env.Cluster.NewNamespace(t)
	spec := rig.KustomizationSpec{Source: ns.OCIRepository(t, "app", url, "latest"), Path: cmp.Or(f.path, "."), More: f.spec}
	if !f.noTargetNamespace {
		spec.TargetNamespace = ns.Name
	}
	app := ns.Kustomization(t, "app", spec)
	if failure == "" {
		equal(t, "objects that Flux applied", app.WaitReady(t).Inventory(), objects)
	} else if message := app.WaitFailed(t); !strings.Contains(message, failure) {
		t.Errorf("Flux's failure does not mention %q: %s", failure, message)
	}
}

func (f fact) expectOfFluxpack(t *testing.T) {
	url := env.Registry.NewRepository(t)
	w := f.workspace(t, url)
	failure, objects := f.fluxFails, f.fluxApplies
	if f.mended != nil {
		failure, objects = "", f.mended
	}
	refused := len(f.findings) > 0 && strings.HasPrefix(f.findings[0], "error ")

	for _, command := range []string{"check", "push"} {
		report, code := w.TryReport(t, command)
		equal(t, "findings of "+command, summarize(t, report.Findings), f.findings)
		if refused {
			equal(t, "exit code of "+command, code, 2)
			continue
		}
		if code != 0 {
			t.Fatalf("%s exited with %d", command, code)
		}
		if failure == "" {
			equal(t, "paths of "+command, report.Only(t).Paths, []rig.Path{{Path: cmp.Or(f.path, "."), Objects: len(objects)}})
		}
	}
	if !refused {
		f.expectOfFlux(t, url, failure, objects)
	}
}

// workspace holds the files and a config, whose line 6 declares the path.
func (f fact) workspace(t *testing.T, url string) rig.Workspace {
	t.Helper()
	const config = "version: 1\nartifacts:\n  - name: app\n    url: %s\n    include: [%s]\n    paths: [{path: %s, spec: {%s}}]\n"
	spec := f.spec
	if !f.noTargetNamespace {
		spec = "targetNamespace: app, " + spec
	}
	w := env.NewWorkspace(t, f.files)
	w.Write(t, rig.Files{"fluxpack.yaml": fmt.Sprintf(config, url, cmp.Or(f.include, "{fromPath: .}"), cmp.Or(f.path, "."), spec)})
	return w
}

func TestEmptyArtifactPrunesUnlessFluxpackPushesIt(t *testing.T) {
	t.Parallel()
	url, ns := env.Registry.NewRepository(t), env.Cluster.NewNamespace(t)
	fact{files: rig.Files{"a.yaml": configMap("a", "1")}}.workspace(t, url).Push(t)
	app, source := ns.Deploy(t, url, "."), ns.Object("OCIRepository", "app")
	revision := app.WaitReady(t).Status.LastAppliedRevision

	readme := rig.Files{"README.md": "# App\n"}
	report, code := fact{files: readme}.workspace(t, url).TryReport(t, "push")
	equal(t, "exit code", code, 2)
	equal(t, "findings", summarize(t, report.Findings), []string{"error empty fluxpack.yaml:6"})
	source.Reconcile(t)
	equal(t, "revision after the refusal", app.Reconcile(t).Status.LastAppliedRevision, revision)
	equal(t, "objects after the refusal", ns.List(t, "ConfigMap"), []string{"ConfigMap/a"})

	rig.PushRaw(t, url, readme)
	source.Reconcile(t)
	app.Reconcile(t)
	app.WaitReady(t)
	equal(t, "objects after an unchecked push", ns.List(t, "ConfigMap"), []string{})
}

// summarize gives findings as "severity rule file:line". Each must have a remedy.
func summarize(t *testing.T, findings []rig.Finding) []string {
	t.Helper()
	var lines []string
	for _, f := range findings {
		line := strings.TrimSuffix(fmt.Sprintf("%s %s %s:%d", f.Severity, f.Rule, f.File, f.Line), ":0")
		t.Logf("%s: %s; %s", line, f.Message, f.Remedy)
		if f.Remedy == "" {
			t.Errorf("%s has no remedy", line)
		}
		lines = append(lines, line)
	}
	return lines
}

// inUTF16 encodes text as Windows PowerShell's ">" does.
func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}
