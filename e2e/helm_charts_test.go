package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// The admission webhook of ingress-nginx has no pod, so the API server must never call it.
const idleWebhook = `{target: {kind: ValidatingWebhookConfiguration},
  patch: '- {op: add, path: /webhooks/0/objectSelector, value: {matchLabels: {never: called}}}'}`

// realRelease is a HelmRelease's spec, but for its values.
type realRelease struct {
	spec   string
	values any
}

func TestChartOfPodinfo(t *testing.T) {
	chart := rig.ReadFiles(t, env.Repository(t, "podinfo/charts/podinfo"))
	example := rig.ReadFiles(t, env.Repository(t, "flux2-kustomize-helm-example/apps/base/podinfo"))
	from := chartIn("HelmRepository/charts", "podinfo")
	installsAlike(t, chart, 4, map[string]realRelease{
		"defaults": {from, nil},
		"example":  {from, valuesOf(documentsIn(t, example["release.yaml"])[0])},
		"prod":     {chartIn("HelmRepository/charts", "podinfo, valuesFiles: [values.yaml, values-prod.yaml]"), nil},
		"hooks":    {from, documentsIn(t, "hooks: {preInstall: {job: {enabled: true}}, postInstall: {job: {enabled: true}}}")[0]},
	})
}

func TestChartOfIngressNginx(t *testing.T) {
	chart := rig.ReadFiles(t, env.Repository(t, "ingress-nginx/charts/ingress-nginx"))
	spec := chartIn("HelmRepository/charts", "ingress-nginx") + ", postRenderers: [{kustomize: {patches: [" + idleWebhook + "]}}]"
	releases := map[string]realRelease{"defaults": {spec, nil}}
	shorten := strings.NewReplacer("-values.yaml", "", "controller-", "", "admission-webhooks-", "").Replace
	for name, content := range chart {
		// The values that the chart's own tests install. Node ports are the whole cluster's, so those that set one are left out.
		if name, ok := strings.CutPrefix(name, "ci/"); ok && !strings.Contains(content, "nodePorts") {
			releases[shorten(name)] = realRelease{spec, documentsIn(t, content)[0]}
		}
	}
	installsAlike(t, chart, len(releases), releases)
}

// The values may be written for another version of the chart, so some releases may fail, in Flux and fluxpack alike.
func TestChartWithALibrary(t *testing.T) {
	app := rig.ReadFiles(t, env.Repository(t, "helm-charts/charts/other/app-template"))
	library := rig.ReadFiles(t, env.Repository(t, "helm-charts/charts/library/common"))
	// In Git both schemas refer to github.com. A published chart has one that is complete.
	app["values.schema.json"] = bundledSchema(t, library)
	maps.DeleteFunc(library, func(name, _ string) bool {
		return strings.HasSuffix(name, ".json") || strings.HasPrefix(name, "test-chart/")
	})
	maps.DeleteFunc(app, func(name, _ string) bool { return strings.HasPrefix(name, "schemas/") })

	releases := map[string]realRelease{}
	apps := rig.ReadFiles(t, env.Repository(t, "home-ops/kubernetes/apps"))
	for _, file := range slices.Sorted(maps.Keys(apps)) {
		if path.Base(file) != "helmrelease.yaml" || !strings.Contains(apps[file], "app-template") {
			continue
		}
		release := documentsIn(t, apps[file])[0]
		metadata, _ := release["metadata"].(map[string]any)
		releases[fmt.Sprint(metadata["name"])] = realRelease{chartIn("HelmRepository/charts", "app-template"), valuesOf(release)}
	}
	installsAlike(t, app.With(library.In("charts/common")), 1, releases)
}

func valuesOf(release document) any {
	spec, _ := release["spec"].(map[string]any)
	return spec["values"]
}

// bundledSchema returns the values schema of a chart, with the files that it refers to embedded under their addresses.
func bundledSchema(t *testing.T, chart rig.Files) string {
	t.Helper()
	var schema document
	decodeJSON(t, chart["values.schema.json"], &schema)
	parts := document{}
	for name, content := range chart {
		if strings.HasPrefix(name, "schemas/") {
			var part document
			decodeJSON(t, content, &part)
			part["$id"] = name
			parts[path.Base(name)] = part
		}
	}
	schema["definitions"] = parts
	return encodeJSON(t, schema)
}

func encodeJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// installsAlike compares fluxpack with Flux on releases of a real chart, of which at least so many must install.
func installsAlike(t *testing.T, chart rig.Files, atLeast int, releases map[string]realRelease) {
	t.Helper()
	ns := env.Cluster.NewNamespace(t)
	// These stand in for what the operators would install. Kubernetes guards the groups that end in k8s.io.
	crds := strings.Replace(openCRD("gateway.networking.k8s.io", "HTTPRoute"), "metadata: {",
		"metadata: {annotations: {api-approved.kubernetes.io: unapproved}, ", 1) +
		openCRD("monitoring.coreos.com", "ServiceMonitor") + openCRD("cert-manager.io", "Certificate") + openCRD("cert-manager.io", "Issuer")
	ns.Apply(t, crds)
	files := rig.Files{
		"fluxpack.yaml":           releasesConfig,
		"releases/0-sources.yaml": crds + fluxSource("HelmRepository", ns.Name, "charts", "url: "+rig.ServeCharts(t, rig.PackChart(t, chart))),
	}
	for name, r := range releases {
		if r.values != nil {
			r.spec += ", values: " + encodeJSON(t, r.values)
		}
		files["releases/"+name+".yaml"] = helmRelease(ns.Name, name, r.spec)
	}
	tr := tryReleases(t, env.NewWorkspace(t, files), ns, nil)
	installed := 0
	for _, name := range slices.Sorted(maps.Keys(releases)) {
		t.Run(name, func(t *testing.T) {
			if failure := tr.releases[name].Failure; strings.Contains(failure, "ensure CRDs are installed first") {
				t.Skipf("NOT TESTED: its values need a CRD that has no stand-in here: %s", failure)
			}
			if tr.sameVerdict(t, name) {
				installed++
				tr.sameObjects(t, name, true)
			}
		})
	}
	t.Logf("%d of %d releases installed", installed, len(releases))
	if installed < atLeast {
		t.Errorf("at least %d releases should install", atLeast)
	}
}
