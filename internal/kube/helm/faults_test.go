package helm

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// faults gives TEMPLATE|PATH|PROBLEM for each fault, where the path is that of the value or of the field.
func faults(t *testing.T, f files, r Release) string {
	t.Helper()
	var lines []string
	for _, fault := range must(Render(t.Context(), f.chart(), r)).Faults {
		lines = append(lines, fmt.Sprintf("%s|%s%s|%s", strings.TrimPrefix(fault.Template, "app/"), fault.Value, fault.Field, fault.Problem))
	}
	return strings.Join(lines, "\n")
}

func TestTemplateFaults(t *testing.T) {
	for template, want := range map[string]string{
		"\n{{ .Values.a.b.c }}":                ":2|a|the template reads .Values.a.b.c, but .Values.a is not set",
		"{{ toYaml $.Values.text.b }}":         ":1|text|the template reads $.Values.text.b, but $.Values.text is not a map",
		"{{ upper .Values.number }}":           ":1|number|.Values.number is a number, where a string is needed",
		"{{ range .Values.text }}{{ end }}":    ":1|text|.Values.text is neither a list nor a map",
		`{{ required "name it" .Values.a }}`:   ":1|a|the chart requires a value that is not set: name it",
		`{{ .Values.a | required "name it" }}`: ":1|a|the chart requires a value that is not set: name it",
		`{{ fail "too\n many" }}`:              ":1||the chart refuses the values: too many",
		`{{ semver .Values.text }}`:            ":1||the function semver refuses its arguments",
		`{{ randAlpha .Values.number }}`:       ":1||the function randAlpha refuses its arguments",
		`{{ include "none" . }}`:               `:1||the template includes "none", which is not defined`,
		`{{ tpl "{{" . }}`:                     ":1||the text that is passed to tpl is not a valid template",
		`{{ env "HOME" }}`:                     `:1||the template cannot be parsed: function "env" not defined`,
		"text":                                 "||the template's output has a document that is not an object",
		"kind: Pod":                            "||the template's output has an object without a kind or a name",
		object("a", "  name: b"):               "||the template's output has metadata.name twice",
		object("a", "data: {1: a}"):            "||the template's output cannot be converted to JSON, as when a key is not a string",
		object("a", "---") + object("a", ""):   "||the template's output has a ConfigMap with the same name as one from app/templates/a.yaml",
	} {
		t.Run(template, func(t *testing.T) {
			equal(t, faults(t, files{"templates/a.yaml": template}, release("values: {text: a, number: 1}")), "templates/a.yaml"+want)
		})
	}
}

func TestReleaseFaults(t *testing.T) {
	library := files{
		"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/templates/NOTES.txt": `{{ include "h" . }}`,
		"templates/_h.tpl": `{{ define "h" }}{{ .Values.a.b }}{{ end }}`,
	}
	equal(t, faults(t, library, release("")), "templates/_h.tpl:1|db.a|the template reads .Values.a.b, but .Values.a is not set")
	equal(t, faults(t, library, release("values: {db: text}")), "|db|the values of the subchart db must be a map")
	equal(t, faults(t, files{"Chart.yaml": chartYAML + "kubeVersion: '>=1.35.0-0'"}, release("")),
		"Chart.yaml||the chart needs Kubernetes >=1.35.0-0, and the cluster has 1.34")
	equal(t, faults(t, files{}, release("releaseName: Web")), "|releaseName|Helm refuses the release's name")
	equal(t, faults(t, files{}, release("valuesFrom: [{kind: Secret, name: s}]", "text")), "|valuesFrom[0]|the key values.yaml of Secret s is not a YAML map")
	patched := faults(t, printing(""), release("postRenderers: [{kustomize: {patches: [{target: {name: out}, patch: '- {op: remove, path: /none}'}]}}]"))
	if !strings.HasPrefix(patched, "|postRenderers[0].kustomize.patches[0]|the post-renderer fails: ") {
		t.Error(patched)
	}
}

func TestFaultsHoldNoSecret(t *testing.T) {
	for template, secret := range map[string]string{
		`{{ fail .Values.s }}`:                 "hunter2",
		`{{ required (upper .Values.s) nil }}`: "hunter2",
		`{{ mustToDate "2006" .Values.s }}`:    "hunter2",
		`{{ range .Values.s }}{{ end }}`:       "hunter2",
		`{{ include .Values.s . }}`:            "hunter2",
		`a: *{{ .Values.s }}`:                  "hunter2",
		`{{ tpl .Values.s . }}`:                "'{{ hunter2 }}'",
		`{{ tpl .Values.s $ }}`:                "'{{ .hunter2.a }}'",
		`{{ tpl $.Values.s $ }}`:               "'{{ required `` .Values.hunter2 }}'",
		`{{/* --set refuses the comma */}}`:    "a,hunter2",
		`{{/* the schema refuses the key */}}`: "a,hunter2=",
	} {
		f := files{"templates/a.yaml": template, "values.schema.json": `{"properties": {"s": {}}, "additionalProperties": false}`}
		found := must(Render(t.Context(), f.chart(), release("valuesFrom: [{kind: Secret, name: s, targetPath: s}]", secret))).Faults
		if len(found) == 0 || strings.Contains(strings.ToLower(fmt.Sprint(found)), "hunter2") {
			t.Errorf("%s: %+v", template, found)
		}
	}
	equal(t, faults(t, files{"templates/a.yaml": `{{ fail "a constant" }}`}, release("valuesFrom: [{kind: Secret}]", "")),
		"templates/a.yaml:1||the chart refuses the values: a constant")
}

func TestSchema(t *testing.T) {
	f := files{
		"values.schema.json": `{"required": ["name"], "properties": {
			"count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
			"ports": {"items": {"oneOf": [{"type": "string"}, {"properties": {"port": {"maximum": 65535}}, "additionalProperties": false}]}}}}`,
		"charts/db/Chart.yaml":         "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/values.schema.json": `{"properties": {"global": {"properties": {"tier": {"enum": ["a", 1]}}}}}`,
	}
	const values = "values: {count: x, ports: [{port: 70000, prot: a}], global: {tier: x}}\n"
	equal(t, faults(t, f, release(values)), `values.schema.json|count|count must be an integer or null
values.schema.json|name|name is required
values.schema.json|ports[0].port|ports[0].port must be at most 65535
values.schema.json|ports[0].prot|ports[0].prot is not a value that the chart knows
charts/db/values.schema.json|db.global.tier|db.global.tier must be one of "a", 1`)
	equal(t, faults(t, f, release(values+"install: {disableSchemaValidation: true}")), "")

	r := release("values: {name: a, count: x, ports: [{port: 70000}], global: {tier: x}}")
	r.Unknown = []yamldoc.Path{yamldoc.Keys("count"), yamldoc.Keys("ports").Item(0).Key("port"), yamldoc.Keys("global", "tier")}
	equal(t, faults(t, f, r), "")
}

func TestSchemaFollowsNoReference(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	f := files{"values.schema.json": `{"properties": {"a": {"$ref": "` + server.URL + `/all.json#/definitions/io.k8s.Pod"}, "b": {"type": "string"}}}`}
	equal(t, faults(t, f, release("values: {a: 1, b: 1}")), "values.schema.json|b|b must be a string")
	equal(t, render(t, f.chart(), release("")).SchemaIsPartial, true)

	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("true"), 0o600); err != nil {
		t.Fatal(err)
	}
	equal(t, faults(t, files{"values.schema.json": `{"$ref": "file://` + filepath.ToSlash(file) + `"}`}, release("")),
		"values.schema.json||the chart's schema is not valid, or refers to another file")
}
