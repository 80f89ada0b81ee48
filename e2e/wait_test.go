package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// exits runs fluxpack, and checks its exit code and that its standard error has each of the texts.
func exits(t *testing.T, w rig.Workspace, code int, command string, texts ...string) rig.Result {
	t.Helper()
	got := w.TryFluxpack(t, strings.Fields(command)...)
	t.Log(got)
	if got.ExitCode != code {
		t.Fatalf("want exit code %d", code)
	}
	for _, text := range texts {
		if !strings.Contains(got.Stderr, text) {
			t.Fatalf("want %q on stderr", text)
		}
	}
	return got
}

// waitingWorkspace has the administrator's kubeconfig. Its config has the repository as %[1]s and the namespace as %[2]s.
func waitingWorkspace(t *testing.T, config string, files rig.Files) (rig.Workspace, rig.Namespace, string) {
	t.Helper()
	ns, url := env.Cluster.NewNamespace(t), env.Registry.NewRepository(t)
	files = files.With(rig.Files{"fluxpack.yaml": strings.NewReplacer("%[1]s", url, "%[2]s", ns.Name).Replace(config)})
	return env.NewWorkspace(t, files).WithEnv("KUBECONFIG=" + env.Cluster.Kubeconfig()), ns, url
}

// The intervals are long, so that only waking brings a push to the cluster.
const (
	slowFlux   = `flux: {namespace: %[2]s, source: {interval: 1h}, kustomization: {interval: 1h, retryInterval: 1h, targetNamespace: %[2]s}}`
	shopConfig = `version: 2
artifacts:
  - {name: shop, url: "%[1]s", include: [{fromPath: shop}], ` + slowFlux + `}
`
	// Only a cluster can tell that it has no such kind.
	unservedKind = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
)

func valueIs(t *testing.T, ns rig.Namespace, name, want string) {
	t.Helper()
	equal(t, "the value of "+name, ns.Object("ConfigMap", name).Get(t).Data["value"], want)
}

func TestWaitFollowsPins(t *testing.T) {
	t.Parallel()
	for _, pin := range []string{"digest", "tag"} {
		t.Run(pin, func(t *testing.T) {
			t.Parallel()
			w, ns, url := waitingWorkspace(t, `version: 1
artifacts:
  - {each: "apps/{app}", name: "{app}", url: "%[1]s/{app}", include: [{fromPath: "apps/{app}"}], `+slowFlux+`}
  - {name: root, url: "%[1]s/root", include: [{sync: "app-*", pin: `+pin+`}], `+slowFlux+`}
`, rig.Files{"apps/app-a/cm.yaml": configMap("a", "1"), "apps/app-b/cm.yaml": configMap("b", "1")})
			w.Push(t)
			exits(t, w, 2, "wait", "no OCIRepository in any namespace reads "+url+"/root")
			ns.Apply(t, w.Fluxpack(t, "render", "sync", "root"))
			exits(t, w, 0, "wait")
			valueIs(t, ns, "b", "1")

			w.Write(t, rig.Files{"apps/app-a/cm.yaml": configMap("a", "2")})
			if pin == "digest" {
				w.Push(t, "app-a")
				exits(t, w, 2, "wait app-a", "push or promote the artifact that pins it")
				exits(t, w, 0, "wait", "a root pins another version than the tag holds, and that one was waited for: app-a")
			}
			w.Push(t)
			exits(t, env.NewWorkspace(t, nil), 0, "wait "+url+"/root:latest --kubeconfig "+env.Cluster.Kubeconfig())
			valueIs(t, ns, "a", "2")

			// A new artifact has no source until the root is applied, and the failure of another is not its own.
			w.Write(t, rig.Files{"apps/app-c/cm.yaml": configMap("c", "1"), "apps/app-b/widget.yaml": unservedKind})
			w.Push(t, "--report", "push.json")
			exits(t, w, 0, "wait app-c")
			valueIs(t, ns, "c", "1")
			exits(t, w, 2, "wait --from push.json", "Kustomization/"+ns.Name+"/app-b failed", `no matches for kind "Widget"`)

			if err := os.RemoveAll(w.Path("apps/app-b")); err != nil {
				t.Fatal(err)
			}
			w.Push(t, "--allow-delete")
			exits(t, w, 0, "wait root")
		})
	}
}

func TestWaitAndTags(t *testing.T) {
	t.Parallel()
	w, ns, url := waitingWorkspace(t, shopConfig, nil)
	push := func(value string) {
		w.Write(t, rig.Files{"shop/cm.yaml": configMap("shop", value)})
		w.Push(t, "--report", value+".json")
	}
	push("one")
	w.Push(t, "--tag", "preview")
	ns.Deploy(t, url, ".")
	ns.Kustomization(t, "preview", rig.KustomizationSpec{Source: ns.OCIRepository(t, "preview", url, "preview"), Path: "missing"})
	exits(t, w, 0, "wait")
	exits(t, w, 2, "wait --tag preview", "path not found")

	source := ns.Object("OCIRepository", "app")
	before := source.Field(t, ".metadata.resourceVersion")
	push("one")
	exits(t, w, 0, "wait --from one.json")
	equal(t, "the source's version after an unchanged push", source.Field(t, ".metadata.resourceVersion"), before)

	push("two")
	push("three")
	exits(t, w, 2, "wait --from two.json", "has moved on")
	exits(t, w, 0, "wait --from three.json")
	valueIs(t, ns, "shop", "three")

	patch := func(spec string) {
		env.Cluster.Kubectl(t, "patch", "kustomization", "app", "-n", ns.Name, "--type=merge", "--patch", `{"spec": `+spec+`}`)
	}
	patch(`{"suspend": true}`)
	push("four")
	exits(t, w, 2, "wait", "it is suspended", "flux resume kustomization app -n "+ns.Name)
	patch(`{"suspend": false, "dependsOn": [{"name": "preview"}]}`)
	exits(t, w, 3, "wait --timeout 15s", "gave up after 15s", "app is pending: dependency '"+ns.Name+"/preview' is not ready")
	patch(`{"dependsOn": null, "path": "extra"}`)

	// Flux does not notice by itself that a tag went back from a revision that lacks the path.
	w.Write(t, rig.Files{"shop/extra/cm.yaml": configMap("extra", "1")})
	push("five")
	exits(t, w, 0, "wait")
	if err := os.RemoveAll(w.Path("shop/extra")); err != nil {
		t.Fatal(err)
	}
	w.Push(t, "--allow-delete")
	exits(t, w, 2, "wait", "path not found")
	w.Fluxpack(t, "promote", "--from", "five.json", "--tag", "latest", "--allow-older")
	exits(t, w, 0, "wait")
}

func TestWaitFollowsHelmReleases(t *testing.T) {
	t.Parallel()
	charts := rig.ServeCharts(t, rig.PackChart(t, rig.Files{
		"Chart.yaml":        "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"templates/cm.yaml": `{{ if eq .Values.value "bad" }}{{ fail "this value is bad" }}{{ end }}` + configMap("web", "{{ .Values.value }}"),
	}))
	w, ns, url := waitingWorkspace(t, `version: 1
artifacts: [{name: shop, url: "%[1]s", include: [{fromPath: shop}]}]
`, nil)
	push := func(version, value string) {
		w.Write(t, rig.Files{
			"shop/top/apps.yaml": fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: %[1]s}
spec: {interval: 1h, prune: true, path: apps, targetNamespace: %[1]s, sourceRef: {kind: OCIRepository, name: app}}
`, ns.Name),
			"shop/apps/values.yaml": configMap("values", value),
			"shop/apps/web.yaml": fluxSource("HelmRepository", ns.Name, "charts", "url: "+charts) + helmRelease(ns.Name, "web",
				chartIn("HelmRepository/charts", "web, version: "+version)+
					", valuesFrom: [{kind: ConfigMap, name: values, valuesKey: value, targetPath: value}]"),
		})
		w.Push(t, "--no-check")
	}
	push("1.0.0", "one")
	ns.Deploy(t, url, "top")
	exits(t, w, 0, "wait")
	valueIs(t, ns, "web", "one")

	// Only the ConfigMap changes, so the HelmRelease keeps its generation, and with it its last verdict.
	push("1.0.0", "bad")
	exits(t, w, 2, "wait", "HelmRelease/"+ns.Name+"/web failed", "this value is bad")
	push("1.0.0", "two")
	exits(t, w, 0, "wait")
	valueIs(t, ns, "web", "two")

	push("9.0.0", "two")
	exits(t, w, 2, "wait", "no 'web' chart with version matching '9.0.0'")
	push("1.0.0", "three")
	exits(t, w, 0, "wait")
	valueIs(t, ns, "web", "three")
}
