package builder

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// files maps paths to content. A path that ends in K is a kustomization.yaml.
type files map[string]string

func cm(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

const (
	pod       = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: a, image: app}]}\n"
	podPatch  = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: b, image: side}]}\n"
	component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
	decrypt   = "decryption: {provider: sops}"
)

// buildApp builds the directory "app".
func buildApp(t *testing.T, in files, specText string) *Result {
	t.Helper()
	return buildAppWith(t, yamldoc.NewParser(limit.Limits{}), in, specText)
}

func buildAppWith(t *testing.T, parser *yamldoc.Parser, in files, specText string) *Result {
	t.Helper()
	var list []tree.File
	for name, data := range in {
		if dir, ok := strings.CutSuffix(name, "K"); ok {
			name = dir + "kustomization.yaml"
		}
		list = append(list, tree.File{Path: name, Data: []byte(data)})
	}
	var spec flux.BuildSpec
	tr, err := tree.New(list)
	if err = errors.Join(err, yaml.Unmarshal([]byte(specText), &spec)); err != nil {
		t.Error(err)
		return &Result{}
	}
	return Source{Files: tr, Parser: parser}.Build("app", spec)
}

func render(objects []Object) (summary, content string) {
	var lines []string
	for _, o := range objects {
		lines = append(lines, fmt.Sprintf("%s/%s@%s:%d", o.Namespace, o.Name, o.Locate(nil).File, o.Locate(nil).Line))
		data, _ := kyaml.NewRNode(o.Node).MarshalJSON()
		content += string(data)
	}
	return strings.Join(lines, " "), content
}

func TestBuild(t *testing.T) {
	const noHash = "generatorOptions: {disableNameSuffixHash: true}\n"
	for name, tt := range map[string]struct {
		in                     files
		spec, want, has, lacks string
	}{
		"scan": {in: files{"app/b.yml": "# c\n---\n" + cm("b") + "--- # next\n" + cm("c"), "app/.h/a.yaml": cm("a"), "app/x.json": "{", "app/x.YAML": "{",
			"app/s/K": "resources: [d.yaml]", "app/s/d.yaml": cm("d"), "app/s/e.yaml": "{"},
			want: "/a@app/.h/a.yaml:1 /b@app/b.yml:3 /c@app/b.yml:8 /d@app/s/d.yaml:1", lacks: "annotations"},
		"empty scan":          {in: files{"app/README": ""}},
		"empty kustomization": {in: files{"app/K": ""}},
		"lenient top":         {in: files{"app/K": "bogus: 1\nresources: [a.yaml]", "app/a.yaml": cm("a")}, want: "/a@app/a.yaml:1"},
		"overrides": {in: files{"app/K": "namespace: x\nnamePrefix: x-\nresources: [p.yaml]\nimages: [{name: app, newName: mine, digest: 'sha256:1'}]", "app/p.yaml": pod},
			spec: "{targetNamespace: ns, namePrefix: a-, nameSuffix: -z, prune: true, images: [{name: app, newTag: v2}]}", want: "ns/a-p-z@app/p.yaml:1", has: `"mine:v2"`},
		"spec components and patches": {in: files{"app/a.yaml": cm("a"), "c/K": component + "resources: [b.yaml]", "c/b.yaml": cm("b")},
			spec: `{components: [../c, ../gone], ignoreMissingComponents: true, patches: [{target: {name: b}, patch: '[{"op": "add", "path": "/data", "value": {"k": "v"}}]'}]}`,
			want: "/a@app/a.yaml:1 /b@c/b.yaml:1", has: `"k":"v"`},
		"dropped": {in: files{"app/a.yaml": cm("a") + "  annotations: {config.kubernetes.io/local-config: 'true'}\n---\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {name: k}"}},
		"same name through bases, Lists and generators": {in: files{
			"app/K": "resources: [../x, ../y]\n" + noHash + "configMapGenerator:\n- {name: a, namespace: g}", "x/K": "namePrefix: x-\nresources: [a.yaml]", "x/a.yaml": cm("a"),
			"y/K": "namePrefix: y-\nresources: [l.yaml]", "y/l.yaml": "kind: List\napiVersion: v1\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"},
			want: "/x-a@x/a.yaml:1 /y-b@y/l.yaml:4 /y-a@y/l.yaml:5 g/a@app/kustomization.yaml:4", lacks: "annotations"},
		"plugin directory": {in: files{"app/K": "resources: [a.yaml]\ntransformers: [../t]", "app/a.yaml": cm("a"), "t/K": "resources: [t.yaml]",
			"t/t.yaml": "apiVersion: builtin\nkind: PrefixTransformer\nmetadata: {name: t}\nprefix: t-\nfieldSpecs: [{path: metadata/name}]"}, want: "/t-a@app/a.yaml:1"},
		"encrypted dotenv": {in: files{"app/K": noHash + "secretGenerator: [{name: s, envs: [e.env]}]", "app/e.env": "A=ENC[x]\nsops_mac=ENC[y]\n"},
			spec: decrypt, want: "/s@app/kustomization.yaml:2", has: `"A":`, lacks: "sops_"},
		"encrypted dotenv, no decryption": {in: files{"app/K": noHash + "secretGenerator: [{name: s, envs: [e.env]}]", "app/e.env": "A=ENC[x]\nsops_mac=ENC[y]\n"},
			want: "/s@app/kustomization.yaml:2", has: "sops_mac"},
		"encrypted patch": {in: files{"app/K": "resources: [a.yaml]\npatches: [{path: p.yaml}]", "app/a.yaml": cm("a"), "app/p.yaml": cm("a") + "data:\n  k: ENC[x]\nsops:\n  mac: ENC[y]"},
			spec: decrypt, want: "/a@app/a.yaml:1", has: "ENC[x]", lacks: "sops"},
	} {
		t.Run(name, func(t *testing.T) {
			result := buildApp(t, tt.in, tt.spec)
			objects, err := result.Objects, result.Err()
			got, content := render(objects)
			if err != nil || got != tt.want || !strings.Contains(content, tt.has) || tt.lacks != "" && strings.Contains(content, tt.lacks) {
				t.Errorf("got %q, %v\nwant %q with %q and without %q in %s", got, err, tt.want, tt.has, tt.lacks, content)
			}
		})
	}
}

func TestNeedsKey(t *testing.T) {
	for name, patch := range map[string]string{"p.yaml": cm("ENC[x]") + "sops:\n  mac: ENC[y]", "p": `{"data": "ENC[x]", "sops": {"mac": "ENC[y]"}}`} {
		result := buildApp(t, files{"app/K": "resources: [a.yaml]\npatches: [{path: " + name + "}]", "app/a.yaml": cm("a"), "app/" + name: patch}, decrypt)
		if result.Outcome != NeedsKey {
			t.Errorf("%s: got %v", patch, result.Err())
		}
	}
}

func TestRemote(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("fetched %s", r.URL) }))
	defer server.Close()
	plugin := func(rest string) string { return "['{apiVersion: builtin, metadata: {name: t}, kind: " + rest + "}']" }
	for _, k := range []string{
		"resources: [URL]", "Bases: [URL]", "components: [URL]", "resources: ['git::URL']", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"patches: [{path: URL}]", "patchesJson6902: [{path: URL}]", "patchesStrategicMerge: [URL]", "replacements: [{path: URL}]",
		"secretGenerator: [{name: s, files: [k=URL]}]", "configMapGenerator: [{name: s, env: URL}]", "validators: [URL]", "transformers: [../t]",
		"transformers: " + plugin("PatchTransformer, Path: URL"), "transformers: " + plugin("PatchStrategicMergeTransformer, paths: [URL]"),
		"transformers: " + plugin("ReplacementTransformer, replacements: [{path: URL}]"), "transformers: " + plugin("ValueAddTransformer, targetFilePath: URL"),
		"generators: " + plugin("SecretGenerator, envs: [URL]"),
	} {
		result := buildApp(t, files{
			"app/K": "resources: [../b]", "b/K": strings.ReplaceAll(k, "URL", server.URL+"/a/b"),
			"t/K":      "resources: [t.yaml]\npatches: [{target: {name: t}, patch: '- {op: add, path: /path, value: " + server.URL + "}'}]",
			"t/t.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t, annotations: {config.kubernetes.io/local-config: 'true'}}}",
		}, "")
		if result.Outcome != NeedsNetwork {
			t.Errorf("%s: got %v", k, result.Err())
		}
	}
}

func TestPrintsNothing(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	stderr := os.Stderr
	os.Stderr = out
	log.SetOutput(out)
	defer func() { os.Stderr = stderr; log.SetOutput(stderr); out.Close() }()
	var wg sync.WaitGroup
	for _, k := range []string{"commonLabels: {a: b}", "sortOptions: {order: legacy}", "bases: [../b]", "vars: [{name: V, objref: {apiVersion: v1, kind: ConfigMap, name: a}}]"} {
		wg.Go(func() {
			if err := buildApp(t, files{"app/K": "resources: [a.yaml]\n" + k, "app/a.yaml": cm("a"), "b/K": "resources: []"}, "").Err(); err != nil {
				t.Errorf("%s: %v", k, err)
			}
		})
	}
	wg.Wait()
	fmt.Fprint(os.Stderr, "after")
	if got, _ := os.ReadFile(out.Name()); string(got) != "after" {
		t.Errorf("stderr holds %q", got)
	}
}

func TestSchema(t *testing.T) {
	custom := func(s string) string { return strings.Replace(s, "v1\nkind: Pod", "x.io/v1\nkind: X", 1) }
	const patched = "resources: [p.yaml]\npatches: [{path: q.yaml}]\n"
	const definitions = `{"definitions": {"X": {"x-kubernetes-group-version-kind": [{"group": "x.io", "version": "v1", "kind": "X"}], "properties": {"spec": {"properties":
 {"containers": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}}}`
	cases := []struct {
		in     files
		images int
	}{
		{files{"app/K": "namespace: ns\nresources: [p.yaml]\npatches: [{target: {name: p}, patch: '- {op: add, path: /a, value: b}'}]", "app/p.yaml": custom(pod)}, 1},
		{files{"app/K": patched, "app/p.yaml": pod, "app/q.yaml": podPatch}, 2},
		{files{"app/K": patched + "openapi: {path: s.json}", "app/s.json": definitions, "app/p.yaml": custom(pod), "app/q.yaml": custom(podPatch)}, 2},
		{files{"app/K": patched, "app/p.yaml": custom(pod), "app/q.yaml": custom(podPatch)}, 1},
	}
	check := func(i int) {
		result := buildApp(t, cases[i].in, "")
		objects, err := result.Objects, result.Err()
		if _, content := render(objects); err != nil || strings.Count(content, `"image"`) != cases[i].images {
			t.Errorf("case %d: got %s, %v", i, content, err)
		}
	}
	openapi.ResetOpenAPI()
	schema.parsed = false
	if check(0); schema.parsed {
		t.Error("a build with no merge patch parsed the schema")
	}
	var wg sync.WaitGroup
	for _, i := range []int{0, 1, 0, 3, 2, 0, 1, 3, 0} {
		wg.Go(func() { check(i) })
	}
	wg.Wait()
	check(3)
}
