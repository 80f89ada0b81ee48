package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

var traced = files{
	"cluster/vars.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: vars, namespace: ns}
data:
  REGION: eu
  TIER: overridden
`,
	"cluster/app.yaml": `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app, namespace: ns}
spec:
  sourceRef: {kind: OCIRepository, name: x}
  path: overlay
  commonMetadata:
    labels:
      team: shop
  images:
    - {name: proxy, newTag: "9"}
  patches:
    - target: {kind: Service}
      patch: |
        - op: replace
          path: /spec/type
          value: NodePort
    - patch: |
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          paused: true
  postBuild:
    substitute:
      TIER: gold
    substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: unseen}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: scanned, namespace: ns}
spec:
  sourceRef: {kind: OCIRepository, name: x}
  path: scanned
  targetNamespace: target
`,
	"scanned/cm.yaml": `# a comment
apiVersion: v1
kind: ConfigMap
metadata: {name: scanned}
data:
  a: b
`,
	"base/kustomization.yaml": `resources: [web.yaml]
images:
  - {name: init, newTag: "2"}
configMapGenerator:
  - name: settings
    literals:
      - A=1
      - B=1
    envs: [settings.env]
    files: [page.html]
`,
	"base/settings.env": "# a comment\nC=3\n",
	"base/page.html":    "<p>\n",
	"base/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    team: ${TIER}
spec:
  replicas: 1
  minReadySeconds: 1
  revisionHistoryLimit: 1
  template:
    spec:
      initContainers:
        - {name: one, image: "init:1"}
        - {name: two, image: "init:1"}
      containers:
        - name: proxy
          image: proxy:1
        - name: web
          image: web:1
          args:
            - --region=${REGION}-${TIER}-${UNSEEN}
          env:
            - name: FIRST
              value: base-first
            - name: SECOND
              value: base-second
        - name: cache
          image: web-cache:5
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: prod
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
    literal: ${REGION}
spec:
  type: ClusterIP
  ports:
    - port: 80
`,
	"overlay/kustomization.yaml": `resources: [../base]
namespace: prod
namePrefix: p-
labels:
  - pairs:
      stage: live
commonAnnotations:
  stage: live
replicas:
  - {name: web, count: 3}
images:
  - {name: web-cache, newTag: "5"}
  - {name: web, newTag: "5"}
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - B=2
patches:
  - path: merge.yaml
  - target: {kind: Deployment}
    path: json.yaml
  - target: {kind: Service}
    patch: |
      - op: add
        path: /spec/ports/0
        value:
          port: 443
`,
	"overlay/merge.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  minReadySeconds: 2
  template:
    spec:
      initContainers:
        - {name: two, image: "init:2"}
      containers:
        - name: web
          env:
            - name: SECOND
              value: merged
`,
	"overlay/json.yaml": `- op: replace
  path: /spec/revisionHistoryLimit
  value: 7
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --added
`,
}

// tracedField returns an object of traced, and the path of a field. Items go by their name, port or text, as in ports.80.port.
func tracedField(t *testing.T, set *Set, object, field string) (*Object, yamldoc.Path) {
	t.Helper()
	for o := range ObjectsOf(set.Owners) {
		if !strings.HasPrefix(o.String(), object) {
			continue
		}
		var at yamldoc.Path
		for step := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == '.' }) {
			next := at.Key(step)
			for i, item := range yamldoc.Items(at.In(o.Node)) {
				if strings.HasPrefix(yamldoc.Scalar(item, "name")+yamldoc.Scalar(item, "port")+item.Value, step) {
					next = at.Item(i)
				}
			}
			at = next
		}
		if at.In(o.Node) == nil && !strings.HasSuffix(field, "absent") {
			t.Fatalf("%s has no %s", o, field)
		}
		return o, at
	}
	t.Fatalf("there is no %s", object)
	return nil, nil
}

// lineAt returns a place as "FILE: the text of its line".
func lineAt(at report.Place) string {
	if at.Line == 0 {
		return at.File
	}
	return at.File + ": " + strings.TrimSpace(strings.Split(traced[at.File], "\n")[at.Line-1])
}

const (
	web        = "Deployment p-web"
	containers = "spec.template.spec.containers."
)

func TestLocate(t *testing.T) {
	set := evaluateAll(t, artifactOf(t, "x", traced, "cluster"))[0]
	const service, settings = "Service p-web", "ConfigMap p-settings-"
	for _, c := range []struct{ through, object, field, want string }{
		{"a base", web, "", "base/web.yaml: apiVersion: apps/v1"},
		{"a base", service, "", "base/web.yaml: apiVersion: v1"},
		{"a base", web, containers + "web.env.FIRST.value", "base/web.yaml: value: base-first"},
		{"a base", web, containers + "cache.absent", "base/web.yaml: - name: cache"},
		{"a prefix", web, "metadata.name", "base/web.yaml: name: web"},
		{"a scan", "ConfigMap scanned", "", "scanned/cm.yaml: apiVersion: v1"},
		{"a scan", "ConfigMap scanned", "data.a", "scanned/cm.yaml: a: b"},
		{"a merge patch", web, "spec.minReadySeconds", "overlay/merge.yaml: minReadySeconds: 2"},
		{"a merge patch", web, containers + "web.env.SECOND.value", "overlay/merge.yaml: value: merged"},
		{"a JSON patch", web, "spec.revisionHistoryLimit", "overlay/json.yaml: value: 7"},
		{"a JSON patch", web, containers + "web.args.--added", "overlay/json.yaml: value: --added"},
		{"an inline patch", service, "spec.ports.443.port", "overlay/kustomization.yaml: port: 443"},
		{"a list that a patch shifts", service, "spec.ports.80.port", "base/web.yaml: - port: 80"},
		{"images", web, containers + "web.image", `overlay/kustomization.yaml: - {name: web, newTag: "5"}`},
		{"images that change nothing", web, containers + "cache.image", `overlay/kustomization.yaml: - {name: web-cache, newTag: "5"}`},
		{"a base's images", web, "spec.template.spec.initContainers.one.image", `base/kustomization.yaml: - {name: init, newTag: "2"}`},
		{"a patch after images", web, "spec.template.spec.initContainers.two.image", `overlay/merge.yaml: - {name: two, image: "init:2"}`},
		{"namespace", web, "metadata.namespace", "overlay/kustomization.yaml: namespace: prod"},
		{"a namespace that changes nothing", service, "metadata.namespace", "overlay/kustomization.yaml: namespace: prod"},
		{"replicas", web, "spec.replicas", "overlay/kustomization.yaml: - {name: web, count: 3}"},
		{"a generator", settings, "data.A", "base/kustomization.yaml: - A=1"},
		{"a merging generator", settings, "data.B", "overlay/kustomization.yaml: - B=2"},
		{"a generator's envs", settings, "data.C", "base/settings.env: C=3"},
		{"the spec's JSON patch", service, "spec.type", "cluster/app.yaml: value: NodePort"},
		{"the spec's merge patch", web, "spec.paused", "cluster/app.yaml: paused: true"},
		{"the spec's images", web, containers + "proxy.image", `cluster/app.yaml: - {name: proxy, newTag: "9"}`},
		{"targetNamespace", "ConfigMap scanned", "metadata.namespace", "cluster/app.yaml: targetNamespace: target"},
		{"commonMetadata", web, "metadata.labels.team", "cluster/app.yaml: team: shop"},
		{"substitution", web, containers + "web.args.--region=eu-gold", "base/web.yaml: - --region=${REGION}-${TIER}-${UNSEEN}"},
	} {
		o, field := tracedField(t, set, c.object, c.field)
		if got := lineAt(o.Locate(field).Place); got != c.want {
			t.Errorf("through %s, %s of %s:\n got %s\nwant %s", c.through, field, o, got, c.want)
		}
	}

	o, _ := tracedField(t, set, settings, "")
	if got := lineAt(o.Locate(yamldoc.Keys("data", "page.html")).Place); got != "base/page.html" {
		t.Errorf("a generator's file is at %s", got)
	}
	o, _ = tracedField(t, set, web, "")
	for field, want := range map[string]int{"labels": 6, "annotations": 8} {
		if got := o.Locate(yamldoc.Keys("metadata", field, "stage")); got.File != "overlay/kustomization.yaml" || got.Line != want {
			t.Errorf("one of the %s is at %s, not on line %d", field, got, want)
		}
	}
}

func TestUses(t *testing.T) {
	set := evaluateAll(t, artifactOf(t, "x", traced, "cluster"))[0]
	for _, c := range []struct {
		object, field string
		want          []string
	}{
		{web, containers + "web.args.--region", []string{
			"REGION at cluster/vars.yaml: REGION: eu", "TIER at cluster/app.yaml: TIER: gold", "UNSEEN at ",
		}},
		{web, containers + "web.image", nil},
		{web, "metadata.labels.team", nil},                     // commonMetadata overwrites it
		{"Service p-web", "metadata.annotations.literal", nil}, // the object opts out
	} {
		o, field := tracedField(t, set, c.object, c.field)
		var got []string
		for _, use := range o.Uses(field) {
			got = append(got, fmt.Sprintf("%s at %s", use.Name, lineAt(use.SetAt)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s of %s: got %q, want %q", field, o, got, c.want)
		}
	}
}
