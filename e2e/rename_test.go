package e2e_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// This is the rename of docs/guides/one-file-per-app.md, which promises that the app goes on running.
func TestARenamedAppThatKeepsItsNameIsNotRecreated(t *testing.T) {
	t.Parallel()
	const config = `version: 2
artifacts:
  - name: apps
    url: %[1]s/apps
    include: [{fromPath: apps, split: true}]
    flux: {namespace: %[2]s, kustomization: {targetNamespace: %[2]s}}
    paths: ["*"%[3]s]
  - {name: cluster, url: "%[1]s/cluster", include: [{sync: apps}], flux: {namespace: %[2]s}}
`
	ns, prefix := env.Cluster.NewNamespace(t), env.Registry.NewRepository(t)
	w := env.NewWorkspace(t, rig.Files{"fluxpack.yaml": fmt.Sprintf(config, prefix, ns.Name, ""), "apps/shop.yaml": configMap("shop", "1")})
	release := func() {
		w.Fluxpack(t, "wait", "--kubeconfig", env.Cluster.Kubeconfig(), "--namespace", ns.Name, "--timeout", "2m")
	}
	w.Push(t)
	ns.Apply(t, w.Fluxpack(t, "render", "sync", "cluster"))
	release()
	objects := []rig.Object{ns.Object("ConfigMap", "shop"), ns.Object("Kustomization", "apps-shop")}
	before := uids(t, objects)

	if err := os.Rename(w.Path("apps/shop.yaml"), w.Path("apps/store.yaml")); err != nil {
		t.Fatal(err)
	}
	w.Write(t, rig.Files{"fluxpack.yaml": fmt.Sprintf(config, prefix, ns.Name, ", {path: store, name: apps-shop}")})
	w.Push(t)
	release()
	equal(t, "path", objects[1].Field(t, ".spec.path"), "./store")
	equal(t, "UIDs", uids(t, objects), before)
}
