package controller

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

func parse(t *testing.T, text string) *yaml.Node {
	t.Helper()
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	return doc.Content[0]
}

func TestFaults(t *testing.T) {
	health := func(fields string) string {
		return "healthCheckExprs: [{apiVersion: a.io/v1, kind: A, " + fields + "}]"
	}
	ready := func(text string) string { return fmt.Sprintf("dependsOn: [{name: a, readyExpr: %q}]", text) }
	const ks, hr, oci = flux.KindKustomization, flux.KindHelmRelease, flux.KindOCIRepository
	// want is how the only fault starts, or "" for none.
	for _, c := range []struct{ kind, spec, want string }{
		{ks, health(`current: "status.conditions.filter(e, e.type == 'Ready').all(e, e.status == 'True')"`), ""},
		{ks, health(`current: "status.?phase.orValue('') == 'Up'", failed: "any.name(atAll)", inProgress: ""`), ""},
		{ks, health(`current: "a = 1"`), "healthCheckExprs[0].current is a CEL expression that Flux refuses: at column 3,"},
		{hr, health(`current: "true", failed: "a &&\n(b"`), "healthCheckExprs[0].failed is a CEL expression that Flux refuses: at line 2,"},
		{ks, health(`current: "true", inProgress: "has(status)"`), "healthCheckExprs[0].inProgress is a CEL"},
		{ks, health(`current: ""`), "healthCheckExprs[0].current is empty"},
		{ks, health(`current: [not, text]`), ""},
		{ks, "healthCheckExprs: [{apiVersion: a.io/v1, kind: A}, {apiVersion: a.io/v2, kind: A}]",
			"healthCheckExprs[1] is for the same group and kind as spec.healthCheckExprs[0]"},
		{ks, "healthCheckExprs: [{apiVersion: a.io/v1, kind: A}, {apiVersion: b.io/v1, kind: A}, {apiVersion: a.io/v1}]", ""},

		{ks, ready("dep.metadata.labels['v'] == self.metadata.labels['v'] && dep.status.conditions.exists(e, e.type.lowerAscii() == 'ready')"),
			""},
		{ks, ready("dep.spec.suspend"), "dependsOn[0].readyExpr is a CEL expression that Flux refuses: its type is dyn, not bool"},
		{hr, ready("status.ready == true"),
			"dependsOn[0].readyExpr is a CEL expression that Flux refuses: at column 1, undeclared reference to 'status'"},
		{ks, ready("dep.spec.path.matches('[')"), "dependsOn[0].readyExpr is a CEL"},

		{ks, "ignore: [{paths: [/spec/replicas, ''], target: {name: '.*-web', kind: 'A|B', labelSelector: 'a in (b), !c'}}, {paths: [/a]}]", ""},
		{ks, "ignore: [{target: {name: '*-web'}}]", "ignore[0].target.name is not a regular expression: missing argument"},
		{ks, "ignore: [{target: {annotationSelector: 'a: b'}}]", "ignore[0].target.annotationSelector is not a label selector"},
		{ks, "ignore: [{paths: [spec.replicas]}]", "ignore[0].paths[0] is not a JSON pointer"},

		{ks, "healthChecks: [{apiVersion: a/b/c}, {apiVersion: v1}, {kind: A}]", "healthChecks[0].apiVersion has more"},
		{ks, "{wait: true, healthChecks: [{apiVersion: a/b/c}]}", ""},

		{oci, "ref: {semver: '>=1.0.0-0', semverFilter: '.*-rc.*'}", ""},
		{oci, "ref: {semver: latest}", "ref.semver is not a range"},
		{oci, "ref: {semver: latest, digest: 'sha256:0'}", ""},
		{oci, "ref: {semver: 1.x, semverFilter: '*-rc'}", "ref.semverFilter is not a regular expression"},
		{oci, "ref: {tag: a, semverFilter: '*-rc'}", ""},
	} {
		var got []string
		for _, f := range Faults(c.kind, parse(t, c.spec)) {
			got = append(got, fmt.Sprintf("%s %s: %s", f.Path, f.Problem, f.Detail))
		}
		if len(got) != min(len(c.want), 1) || !strings.HasPrefix(strings.Join(got, ""), c.want) {
			t.Errorf("%s\ngot  %q\nwant %q", c.spec, got, c.want)
		}
	}
}

func TestIsOpenedBy(t *testing.T) {
	gate := Needs(flux.KindKustomization, parse(t, "sourceRef: {kind: ExternalArtifact}"))[0].Gate
	for object, want := range map[string]bool{
		"{kind: Deployment, metadata: {name: kustomize-controller}, args: ['--feature-gates=A=false,ExternalArtifact=true']}": true,
		"{kind: Deployment, metadata: {name: kustomize-controller}, args: [--feature-gates=ExternalArtifact=false]}":          false,
		"{kind: Deployment, metadata: {name: helm-controller}, args: [--feature-gates=ExternalArtifact=true]}":                false,
		"{kind: FluxInstance, spec: {components: [source-controller, source-watcher]}}":                                       true,
		"{kind: HelmRelease, spec: {values: {patch: 'value: --feature-gates=ExternalArtifact=true'}}}":                        true,
		"{kind: ConfigMap, data: {note: ExternalArtifact=true}}":                                                              false,
	} {
		if n := parse(t, object); gate.IsOpenedBy(kube.HeaderOf(n), n) != want {
			t.Errorf("%s: want %t", object, want)
		}
	}
}
