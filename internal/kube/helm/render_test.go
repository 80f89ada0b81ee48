package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

type files map[string]string

const chartYAML = "apiVersion: v2\nname: app\nversion: 1.0.0\n"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (f files) tree() *tree.Tree {
	var all []tree.File
	for name, text := range f {
		all = append(all, tree.File{Path: name, Data: []byte(text)})
	}
	return must(tree.New(all))
}

func (f files) archive() []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	w := tar.NewWriter(zipped)
	for name, text := range f {
		_ = w.WriteHeader(&tar.Header{Name: "chart/" + name, Size: int64(len(text))})
		_, _ = w.Write([]byte(text))
	}
	_, _ = w.Close(), zipped.Close()
	return data.Bytes()
}

// chart adds a Chart.yaml where there is none.
func (f files) chart() *Chart {
	all := files{"Chart.yaml": chartYAML}
	maps.Copy(all, f)
	return must(LoadDir(all.tree(), ".", limit.Limits{}))
}

// release takes the YAML of a spec, and the text of each entry of its valuesFrom.
func release(spec string, texts ...string) Release {
	node := yamldoc.NewParser(limit.Limits{}).Parse([]byte(spec + "\ninterval: 1m")).Roots()[0]
	r := Release{
		ID: flux.Ref{Namespace: "apps", Name: "web"}, Spec: must(flux.ReadHelmRelease(node)), Values: yamldoc.Field(node, "values"),
		Capabilities: Capabilities{Minor: 34, APIVersions: []string{"policy/v1", "policy/v1/PodDisruptionBudget", "v1"}},
	}
	for i, text := range texts {
		r.ValuesFrom = append(r.ValuesFrom, ValuesText{ValuesSource: r.Spec.ValuesFrom[i], Text: text})
	}
	return r
}

func object(name, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n%s\n", name, rest)
}

// printing is a chart whose one object has the output of a template as its text.
func printing(template string) files {
	return files{"templates/_out.tpl": `{{ define "out" }}` + template + `{{ end }}`, "templates/out.yaml": object("out", `text: {{ include "out" . | toJson }}`)}
}

func (f files) with(name, text string) files {
	f[name] = text
	return f
}

func render(t *testing.T, c *Chart, r Release) *Result {
	t.Helper()
	result := must(Render(t.Context(), c, r))
	if len(result.Faults) > 0 {
		t.Fatalf("faults: %+v", result.Faults)
	}
	return result
}

func output(t *testing.T, c *Chart, r Release) string {
	t.Helper()
	objects := render(t, c, r).Objects
	return yamldoc.Scalar(objects[len(objects)-1].Node, "text")
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

// names gives ROLE:NAME for each object.
func names(r *Result) string {
	var all []string
	for _, o := range r.Objects {
		all = append(all, []string{"managed", "hook", "crd"}[o.Role]+":"+kube.HeaderOf(o.Node).Name)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func crd(kind string) string {
	return fmt.Sprintf("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: %s}\n"+
		"spec: {group: example.com, names: {kind: %[1]s}, versions: [{name: v1, served: true}]}\n", kind)
}

func TestValues(t *testing.T) {
	c := printing(`{{ toJson .Values }}`).with("values.yaml", "a: {b: 1, c: [1, 2]}").chart()
	from := func(extra string) string { return "valuesFrom: [{kind: ConfigMap, name: v, " + extra + "}]\n" }
	for name, tc := range map[string]struct {
		release Release
		want    string
	}{
		"maps merge, lists do not":   {release("values: {a: {c: [3]}}"), `{"a":{"b":1,"c":[3]}}`},
		"null removes a default":     {release("values: {a: {c: null}}"), `{"a":{"b":1}}`},
		"in order, then inline":      {release("valuesFrom: [{name: x}, {name: z}]\nvalues: {a: 3}", "{a: 1, x: 1}", "{a: 2, x: 2}"), `{"a":3,"x":2}`},
		"targetPath has types":       {release(from("targetPath: a"), "7"), `{"a":7}`},
		"quotes make a string":       {release(from("targetPath: a"), `"7"`), `{"a":"7"}`},
		"braces make a list":         {release(from("targetPath: a"), "{x,z}"), `{"a":["x","z"]}`},
		"literal":                    {release(from("targetPath: a, literal: true"), `{x,[0]\}`), `{"a":"{x,[0]\\}"}`},
		"inline beats a top path":    {release(from("targetPath: a")+"values: {a: 1}", "7"), `{"a":1}`},
		"a nested path beats inline": {release(from("targetPath: a.b")+"values: {a: {b: 2, c: null}}", "7"), `{"a":{"b":7}}`},
	} {
		t.Run(name, func(t *testing.T) { equal(t, output(t, c, tc.release), tc.want) })
	}
}

func TestWhatTemplatesSee(t *testing.T) {
	c := printing(`{{ .Release.Name }} {{ .Release.Namespace }} {{ .Chart.Version }} {{ .Capabilities.KubeVersion }}`).chart()
	equal(t, output(t, c, release("")), "web apps 1.0.0 v1.34.0")
	equal(t, output(t, c.WithVersion("1.0.0+abc"), release("targetNamespace: shop")), "shop-web shop 1.0.0+abc v1.34.0")
	equal(t, output(t, c, release("releaseName: "+strings.Repeat("a", 54)))[38:54], "aa-a3f01b693925 ")
	equal(t, c.Version, "1.0.0")
}

func TestSubchartsRenderConcurrentlyAndQuietly(t *testing.T) {
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	c := files{
		"Chart.yaml": chartYAML + `dependencies:
- {name: db, version: 1.x, condition: db.enabled, import-values: [{child: exported, parent: imported}]}
- {name: db, version: 1.x, alias: cache, tags: [extras]}`,
		"values.yaml":                "tags: {extras: false}\nmap: {a: 1}",
		"templates/a.yaml":           object(`app-{{ (.Values.imported).port }}{{ $_ := set .Values.map "b" (add1 .Values.map.b) }}-{{ .Values.map.b }}`, ""),
		"charts/db/Chart.yaml":       "apiVersion: v2\nname: db\nversion: 1.2.0",
		"charts/db/values.yaml":      "exported: {port: 5432}",
		"charts/db/templates/a.yaml": object("{{ .Chart.Name }}", ""),
		"charts/db/crds/db.yaml":     crd("DB") + "---\n" + object("not-a-crd", ""),
	}.chart()
	var group sync.WaitGroup
	for range 4 {
		for spec, want := range map[string]string{
			"values: {db: {enabled: text}}":  "crd:DB managed:app-5432-1 managed:db",
			"values: {db: {enabled: false}}": "managed:app--1",
			"values: {tags: {extras: true}}": "crd:DB managed:app-5432-1 managed:cache managed:db",
			"install: {crds: Skip}":          "managed:app-5432-1 managed:db",
		} {
			group.Go(func() { equal(t, names(must(Render(t.Context(), c, release(spec)))), want) })
		}
	}
	group.Wait()
	equal(t, logged.String(), "")
}

func TestHooksAndLists(t *testing.T) {
	hook := func(name, events string) string {
		return "---\n" + object(name, "  annotations: {helm.sh/hook: '"+events+"'}")
	}
	c := files{
		"templates/hooks.yaml": hook("a", "pre-install") + hook("b", "post-install, pre-upgrade") + hook("c", "test") + hook("d", "crd-install"),
		"templates/list.yaml":  "# nothing\n---apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: e}}]",
		"templates/NOTES.txt":  "not: [yaml",
	}.chart()
	equal(t, names(render(t, c, release(""))), "hook:a hook:b managed:e")
	equal(t, names(render(t, c, release("install: {disableHooks: true}"))), "hook:b managed:e")

	isPostRendered := func(r Release) bool {
		objects := render(t, c, r).Objects
		i := slices.IndexFunc(objects, func(o Object) bool { return o.Role == Hook })
		return yamldoc.Field(objects[i].Node, "metadata", "labels") != nil
	}
	older := release("")
	older.FluxMinor = 8
	equal(t, []bool{
		isPostRendered(release("")), isPostRendered(release("postRenderStrategy: separate")),
		isPostRendered(release("postRenderStrategy: nohooks")), isPostRendered(older),
	}, []bool{true, true, false, false})
}

func TestPostRenderersComeBeforeTheMetadata(t *testing.T) {
	c := files{"templates/pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: nginx}]}}"}.chart()
	objects := render(t, c, release(`
commonMetadata: {labels: {team: common, helm.toolkit.fluxcd.io/name: common}, annotations: {note: common}}
postRenderers:
- kustomize: {images: [{name: nginx, newName: mirror}]}
- kustomize:
    images: [{name: mirror, newTag: "2"}]
    patches: [{target: {kind: Pod}, patch: '- {op: add, path: /metadata/labels, value: {team: patch, kept: patch}}'}]`)).Objects
	text, _, _ := yamldoc.Print(objects[0].Node)
	equal(t, objects[0].Template, "app/templates/pod.yaml")
	equal(t, string(text), `{"apiVersion":"v1","kind":"Pod","metadata":{"labels":{"kept":"patch","team":"common",`+
		`"helm.toolkit.fluxcd.io/name":"web","helm.toolkit.fluxcd.io/namespace":"apps","app.kubernetes.io/managed-by":"Helm"},"name":"a",`+
		`"annotations":{"note":"common","meta.helm.sh/release-name":"web","meta.helm.sh/release-namespace":"apps"}},`+
		`"spec":{"containers":[{"image":"mirror:2","name":"a"}]}}`)
}

func TestHoldsFor(t *testing.T) {
	with := func(api string) Capabilities {
		c := release("").Capabilities
		return Capabilities{c.Minor, append(c.APIVersions, api)}
	}
	for template, tc := range map[string]struct {
		output         string
		asked, another bool
	}{
		`{{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}`: {"true", true, true},
		`{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}`:                {"false", true, true},
		`{{ .Capabilities.APIVersions.Has "example.com/v1/Own" }}`:            {"true", true, true},
		`{{ "x/v1" | (deepCopy $).Capabilities.APIVersions.Has }}`:            {"false", false, true},
		`{{ tpl "{{ $.Capabilities.APIVersions.Has \"x/v1\" }}" . }}`:         {"false", false, true},
		`{{ if false }}{{ len .Capabilities.APIVersions }}{{ end }}`:          {"", true, true},
		`{{ $all := .Capabilities.APIVersions }}{{ $all.Has "x/v1" }}`:        {"false", false, false},
		`{{ toJson .Capabilities | contains "x/v1" }}`:                        {"false", false, false},
	} {
		t.Run(template, func(t *testing.T) {
			c := printing(template).with("crds/own.yaml", crd("Own")).chart()
			equal(t, output(t, c, release("")), tc.output)
			result := must(c.DecodeResult(must(render(t, c, release("")).Encode())))
			equal(t, []bool{
				result.HoldsFor(release("").Capabilities), result.HoldsFor(with("x/v1")), result.HoldsFor(with("z/v1")), result.HoldsFor(Capabilities{Minor: 33}),
			}, []bool{true, tc.asked, tc.another, false})
		})
	}
}

func TestCache(t *testing.T) {
	c := printing(`{{ lookup "v1" "Secret" "" "" | len }}`).chart()
	result := render(t, c, release(""))
	decoded := must(c.DecodeResult(must(result.Encode())))
	equal(t, decoded.Objects, result.Objects)
	equal(t, decoded.UsesLookup, true)
	equal(t, output(t, c, release("")), "0")

	fewer, older := release(""), release("")
	fewer.Capabilities.APIVersions, older.Capabilities.Minor = nil, 30
	equal(t, Key(c, fewer), Key(c, release("")))
	keys := []string{
		Key(c, fewer), Key(c, older), Key(c.WithVersion("2.0.0"), fewer), Key(c, release("values: {a: 1}")), Key(c, release("values: {a: '1'}")),
		Key(c, release("valuesFrom: [{name: a}]", "a: 1")), Key(c, release("valuesFrom: [{name: a}]", "a: 2")), Key(c, release("releaseName: a")),
	}
	equal(t, len(slices.Compact(slices.Sorted(slices.Values(keys)))), len(keys))
}
