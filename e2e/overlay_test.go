package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

func TestOverlayOfPodinfo(t *testing.T) {
	t.Parallel()
	const overlay = "deploy/overlays/production"
	podinfo, url := env.Shared(t, "data/repos/podinfo"), env.Registry.NewRepository(t)
	w := env.NewWorkspace(t, rig.Files{"fluxpack.yaml": fmt.Sprintf(`version: 1
sources: {podinfo: {path: %q}}
artifacts: [{name: podinfo, url: %q, include: [{source: podinfo, overlay: %s}]}]
`, podinfo, url, overlay)})
	w.Push(t)

	want := rig.ReadFiles(t, podinfo)
	maps.DeleteFunc(want, func(name, _ string) bool {
		for _, dir := range []string{"overlays/production", "bases/backend", "bases/cache", "bases/database", "bases/frontend"} {
			if strings.HasPrefix(name, "deploy/"+dir+"/") {
				return false
			}
		}
		return true
	})
	equal(t, "files", pull(t, url+":latest"), want)

	// TestPodinfo owns the namespace "production" of the shared cluster.
	cluster := env.NewCluster(t)
	cluster.InstallCRDs(t)
	cluster.StartControllers(t)
	ns := cluster.NewNamespace(t)
	applied := ns.Kustomization(t, "podinfo",
		rig.KustomizationSpec{Source: ns.OCIRepository(t, "podinfo", url, "latest"), Path: overlay}).WaitReady(t)
	equal(t, "inventory against kustomize build", applied.Inventory(),
		objectsIn(t, w.Tool(t, "kustomize", "build", filepath.Join(podinfo, overlay))))
}

func TestOverlayWithRemoteBase(t *testing.T) {
	t.Parallel()
	upstream := env.NewWorkspace(t, rig.Files{
		"base/kustomization.yaml": "resources: [../shared/cm.yaml]\n",
		"shared/cm.yaml":          configMap("web", "upstream"),
		"shared/unused.yaml":      configMap("unused", "upstream"),
	})
	commit := upstream.Commit(t, "Add a base")
	repository, url := env.Git.Host(t, upstream), env.Registry.NewRepository(t)
	w := env.NewWorkspace(t, rig.Files{
		"prod/kustomization.yaml": "namePrefix: prod-\nresources:\n  - " + repository + "//base?ref=" + commit + "\n",
		"fluxpack.yaml":           fmt.Sprintf("version: 1\nartifacts: [{name: web, url: %q, include: [{overlay: prod}]}]\n", url),
	})
	pushed := w.Push(t).Only(t)
	if len(pushed.Sources) != 1 {
		t.Fatalf("sources: %+v", pushed.Sources)
	}
	equal(t, "revision", pushed.Sources[0].Revision, "sha1:"+commit)
	var manifest struct{ Annotations map[string]string }
	if err := json.Unmarshal([]byte(w.Tool(t, "crane", "manifest", bare(url)+":latest")), &manifest); err != nil {
		t.Fatal(err)
	}
	equal(t, "pin", manifest.Annotations["io.fluxpack.source."+pushed.Sources[0].Name], repository+" sha1:"+commit)
	equal(t, "number of files", len(pull(t, url+":latest")), 3)

	// At the root Flux scans for manifests, and must not find the copies.
	for _, path := range []string{"prod", "."} {
		equal(t, "inventory of "+path, env.Cluster.NewNamespace(t).Deploy(t, url, path).WaitReady(t).Inventory(), []string{"ConfigMap/prod-web"})
	}
}
