package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// claimTemplate returns a PersistentVolumeClaim whose name is not the release's, with further metadata.
func claimTemplate(name, metadata string) rig.Files {
	return rig.Files{"templates/" + name + ".yaml": fmt.Sprintf(`apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %s, %s}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`, name, metadata)}
}

func TestFluxDoesToAReleaseWhatPushForesaw(t *testing.T) {
	t.Parallel()
	const http = "HelmRepository/charts"
	common := rig.Files{"templates/echo.yaml": configMap("settings", "1")}
	claims := common.With(claimTemplate("data", "namespace: {{ .Release.Namespace }}"),
		claimTemplate("kept", "annotations: {helm.sh/resource-policy: keep}"))
	charts := rig.ServeCharts(t,
		rig.PackChart(t, echoChart("db", "1.0.0", claims)),
		rig.PackChart(t, echoChart("db", "2.0.0", common)),
		rig.PackChart(t, echoChart("fork", "1.0.0", claims)))
	first := chartIn(http, "db, version: 1.0.0")
	recreated := []string{"recreate ConfigMap/settings", "recreate PersistentVolumeClaim/data"}

	for _, c := range []struct {
		// spec replaces the first one. In it, @ns is the release's namespace.
		name, spec string
		want       []string
	}{
		{"release name", first + ", releaseName: other", recreated},
		{"dropped claim", chartIn(http, "db, version: 2.0.0"), []string{"delete PersistentVolumeClaim/data"}},
		// Flux misses the ConfigMap, whose template names no namespace.
		{"target namespace", first + ", releaseName: db, targetNamespace: @ns-b", []string{"delete PersistentVolumeClaim/data"}},
		{"storage namespace", first + ", storageNamespace: @ns-b", recreated},
		{"chart name", chartIn(http, "fork"), recreated},
		{"chart name in place", chartIn(http, "fork") + ", upgrade: {disableWait: true, chartNameChangeStrategy: InPlaceUpdate}", nil},
		{"same name spelt out", first + ", releaseName: db, targetNamespace: @ns", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ns, url := env.Cluster.NewNamespace(t), env.Registry.NewRepository(t)
			env.Cluster.Kubectl(t, "create", "namespace", ns.Name+"-b")
			manifests := func(spec string) rig.Files {
				if !strings.Contains(spec, "upgrade:") {
					spec += ", upgrade: {disableWait: true}"
				}
				return rig.Files{"app/db.yaml": fluxSource("HelmRepository", ns.Name, "charts", "url: "+charts) +
					helmRelease(ns.Name, "db", strings.ReplaceAll(spec, "@ns", ns.Name))}
			}
			config := fmt.Sprintf("version: 2\nartifacts: [{name: app, url: %q, include: [{fromPath: app}]}]\n", url)
			w := env.NewWorkspace(t, manifests(first).With(rig.Files{"fluxpack.yaml": config}))
			w.Push(t)
			app, release := ns.Deploy(t, url, "."), ns.Object("HelmRelease", "db")
			release.WaitReady(t)
			// No controller manager would lift the finalizer, and let a deleted claim go.
			for _, claim := range []string{"data", "kept"} {
				env.Cluster.Kubectl(t, "patch", "pvc", claim, "--namespace", ns.Name, "--type=merge", `--patch={"metadata": {"finalizers": null}}`)
			}
			before := uidsIn(t, ns)

			w.Write(t, manifests(c.spec))
			equal(t, "foreseen", foreseenOfRelease(t, w, ns), c.want)
			if c.want != nil {
				pushRefused(t, w, url, "PersistentVolumeClaim/"+ns.Name+"/data")
				w.Push(t, "--allow-delete")
			} else {
				w.Push(t)
			}
			ns.Object("OCIRepository", "app").Reconcile(t)
			app.Reconcile(t)
			release.WaitReady(t)

			var happened []string
			after := uidsIn(t, ns)
			for object, uid := range before {
				switch after[object] {
				case uid:
				case "":
					happened = append(happened, "delete "+object)
				default:
					happened = append(happened, "recreate "+object)
				}
			}
			slices.Sort(happened)
			equal(t, "what Flux did", happened, c.want)
		})
	}
}

// foreseenOfRelease returns what a push would delete or recreate of the chart's objects, as sorted "effect Kind/name".
func foreseenOfRelease(t *testing.T, w rig.Workspace, ns rig.Namespace) (effects []string) {
	t.Helper()
	report, _ := w.TryReport(t, "push", "--dry-run")
	for _, e := range report.Only(t).Effects {
		if e.Effect != "orphan" && !strings.HasPrefix(e.Object, "HelmRelease/") {
			effects = append(effects, e.Effect+" "+strings.Replace(e.Object, "/"+ns.Name+"/", "/", 1))
		}
	}
	slices.Sort(effects)
	return effects
}

// uidsIn returns the UID of each ConfigMap, claim and Flux object, by "Kind/name".
func uidsIn(t *testing.T, ns rig.Namespace) map[string]string {
	t.Helper()
	uids := map[string]string{}
	for object, state := range ns.Snapshot(t,
		rig.Collection{Kind: "ConfigMap", Path: "/api/v1/namespaces/{namespace}/configmaps"},
		rig.Collection{Kind: "PersistentVolumeClaim", Path: "/api/v1/namespaces/{namespace}/persistentvolumeclaims"},
	) {
		uids[object] = state.Metadata.UID
	}
	return uids
}
