package builder

import (
	"errors"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// TestFaults holds each case against kustomize as well: it must fail exactly
// when there is a finding.
func TestFaults(t *testing.T) {
	a, b := cm("a"), cm("b")
	one := func(text string) files { return files{"a.yaml": text} }
	nested := func(text string) files { return files{"k/" + kz: text, "k/a.yaml": a} }
	for _, c := range []struct {
		name  string
		files files
		want  []string
	}{
		{"comment documents", one("# header\n---\n" + a + "---\n# footer\n---\n---\n{}\n---\nnull\n"), nil},
		{"BOM and CRLF", one("\ufeff" + strings.ReplaceAll(a+"---\n"+b, "\n", "\r\n")), nil},
		{"dashes", one(a + "--- # next\n" + b + "data:\n  x: |\n    --- y\n    <<<<<<< z\n"), nil},
		{"anchors in a List", one("apiVersion: v1\nkind: List\nitems:\n- &a {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n- <<: *a\n  metadata: {name: b}\n"), nil},
		{"encrypted", one(a + "data:\n  x: ENC[AES256_GCM,data:eA==,type:str]\nsops:\n  mac: ENC[AES256_GCM,data:eA==]\n"), nil},
		{"repeated annotation", one(a + "  annotations: {x: a, x: b}\n"), nil},
		{"local config", one("kind: X\nmetadata:\n  name: a\n  annotations: {config.kubernetes.io/local-config: 'true'}\n"), nil},
		{"nested under a scan", files{"a.yaml": a, "k/" + kz: "namePrefix: x\nresources: [a.yaml]", "k/a.yaml": a, "k/values.yaml": "x: 1"}, nil},
		{"patches and inputs", files{kz: "resources: [a.yaml]\npatches: [{path: p.yaml, target: {kind: ConfigMap}}]\nconfigMapGenerator: [{name: g, files: [k=x.yaml]}]",
			"a.yaml": a, "p.yaml": "- {op: add, path: /data, value: {}}", "x.yaml": "\t{{ ]"}, nil},
		{"lenient at the top", files{kz: "resources: [gone]\nresources: [a.yaml]\nextra: 1\n---\n]", "a.yaml": a}, nil},
		{"empty at the top", files{kz: ""}, nil},
		{"no resources", nested("resources: []"), nil},
		{"flawed but deleted", files{kz: "resources: [a.yaml]\npatches: [{path: p.yaml}]", "a.yaml": a + "data: {x: a, x: b}", "p.yaml": a + "$patch: delete"}, nil},
		{"local file like a URL", files{kz: "resources: [github.com/a.yaml]", "github.com/a.yaml": a}, nil},

		{"strays", files{"a.yaml": a, "values.yaml": "password: hunter2", "x/list.yml": "\n- hunter2"},
			[]string{"build values.yaml:1|no kind|Helm values|ignore the file|kustomization.yaml", "x/list.yml:2|is a list"}},
		{"prose", one("Flag hunter2 is deprecated\n---\n" + a), []string{"a.yaml:1|plain text"}},
		{"incomplete", one(a + "---\nkind: Secret\n---\nkind: Secret\nmetadata: {name: s}\n"), []string{":6|no metadata.name", ":8|no apiVersion"}},
		{"no apiVersion", one("kind: Secret\nmetadata: {name: s}\n"), []string{":1|no apiVersion"}},
		{"template", one("{{- if .Values.on }}\n" + a + "{{- end }}\n"), []string{"Helm template"}},
		{"braces", one(a + "data:\n  x: {{ hunter2 }}\n"), []string{":6|unquoted"}},
		{"tab", one(a + "---\n" + b + "data:\n\tx: hunter2\n"), []string{":11|tab"}},
		{"tab after a value", one(a + "\tnamespace: x\n"), []string{":5|tab"}},
		{"conflict", one(a + "<<<<<<< HEAD\ndata: {}\n=======\n>>>>>>> x\n"), []string{":5|merge-conflict"}},
		{"separator", one(a + "--- hunter2\n" + b), []string{":5|text after"}},
		{"star", one(a + "data:\n  x: *hunter2\n"), []string{":6|no anchor"}},
		{"syntax", one(a + "data: hunter2: x\n"), []string{":5|invalid YAML: mapping values"}},
		{"repeated key", one(a + "data:\n  x: hunter2\n  x: hunter2\n"), []string{`:7|"x"|line 6`}},
		{"repeated label", one(a + "  labels: {x: a, x: b}\n"), []string{`:5|"x"`}},
		{"repeated object", files{"a.yaml": a, "x/b.yaml": b + "---\n" + a + "  namespace: default\n"}, []string{"x/b.yaml:6|deploy/a.yaml:1"}},
		{"listed twice", files{kz: "resources: [a.yaml, ./a.yaml]", "a.yaml": a}, []string{"a.yaml:1|read twice"}},
		{"broken patch", files{kz: "patches: [{path: p.yaml}]", "p.yaml": "a:\n\tb: c"}, []string{"p.yaml:2|tab"}},
		{"broken kustomization", files{kz: "resources:\n\t- a"}, []string{kz + ":2|tab"}},
		{"unknown fields", nested("resource: [a.yaml]\nzzz: 1"), []string{`:1|did you mean "resources"`, `:2|"zzz"`}},
		{"wrong type", files{kz: "\nresources: hunter2"}, []string{":2|resources|a list"}},
		{"wrong nested type", nested("images: [{name: a, newTag: 1.5}]"), []string{"newTag|quotes"}},
		{"empty", nested("# nothing"), []string{"is empty"}},
		{"Flux's kind", files{kz: "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization"}, []string{"Flux Kustomization|rename"}},
		{"helm", files{kz: "helmCharts: [{name: x}]"}, []string{"HelmRelease"}},
		{"external plugin", files{kz: "generators: [a.yaml]", "a.yaml": a}, []string{"a.yaml:1|built-in"}},
		{"inline plugin", files{kz: "transformers:\n- '{apiVersion: builtin, kind: PatchTransformer, metadata: {name: i}, path: p}'"}, []string{`:2|"p" in PatchTransformer.path`}},
		{"two kustomizations", files{kz: "resources: []", "kustomization.yml": ""}, []string{"kustomization.yml:1|deploy/" + kz}},
		{"cycle", files{kz: "resources: [x]", "x/" + kz: "resources: [../y]", "y/" + kz: "resources: [../x]"}, []string{"y/" + kz + ":1|cycle"}},
		{"component under a scan", nested(annotating), []string{"takes this Component"}},
		{"kinds swapped", files{kz: "resources: [c]\ncomponents: [r]", "c/" + kz: annotating, "r/" + kz: "resources: []"}, []string{":1|is a Component", ":2|not a Component"}},
		{"references", files{kz: "resources:\n- ../base\n- /a.yaml\n- A.yaml\n- a.yml\n- d\ncrds: [d]\nsecretGenerator: [{name: s, files: [pw=hunter2]}]", "a.yaml": a, "d/b.yaml": b},
			[]string{":2|leaves|overlay:", ":3|absolute", ":4|letter case", ":5|did you mean a.yaml", ":6|no kustomization", ":7|is a directory", `:8|"pw"|literals`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			art := artifact(t, c.files)
			expect(t, art.Faults("."), c.want...)
			if err := plainKustomize(t, art); (err != nil) != (len(c.want) > 0) {
				t.Errorf("kustomize disagrees: %v", err)
			}
		})
	}
}

// plainKustomize runs kustomize on the root, prepared and checked as Flux does it.
func plainKustomize(t *testing.T, a Source) error {
	t.Helper()
	disk := filesys.MakeFsInMemory()
	write := func(name string, data []byte) {
		if err := disk.WriteFile("/artifact/"+name, data); err != nil {
			t.Fatal(err)
		}
	}
	var k types.Kustomization
	for f := range a.Files.Files() {
		write(f.Path, f.Data)
		if dir, _, _ := strings.Cut(f.Path, "/"); f.Path == dir+"/"+kz {
			k.Resources = append(k.Resources, dir)
		} else if kustomize.IsScanned(f.Path) && !a.isFile(dir+"/"+kz) {
			k.Resources = append(k.Resources, f.Path)
		}
	}
	if f, ok := a.Files.File(kz); ok {
		k = types.Kustomization{BuildMetadata: []string{types.OriginAnnotations}}
		if err := k8syaml.Unmarshal(f.Data, &k); err != nil {
			return err
		}
	}
	text, err := k8syaml.Marshal(k)
	if err != nil {
		t.Fatal(err)
	}
	write(kz, text)
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(disk, "/artifact")
	if err != nil {
		return err
	}
	for _, r := range built.Resources() {
		if r.GetApiVersion() == "" {
			return errors.New("an object has no apiVersion")
		}
	}
	_, err = built.AsYaml()
	return err
}
