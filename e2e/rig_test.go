package e2e_test

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// The other tests mean something only if the rig notices when Flux fails, changes
// its mind or prunes. This one shows that it does, with fluxpack left out.
func TestRigObservesFlux(t *testing.T) {
	t.Parallel()
	registry, cluster := env.NewRegistry(t), env.NewCluster(t)
	equal(t, "CRDs of a new cluster", cluster.Kubectl(t, "get", "crd", "--output=name"), "")
	cluster.InstallCRDs(t)
	cluster.StartControllers(t)

	url, ns := registry.NewRepository(t), cluster.NewNamespace(t)
	pushWithFlux(t, url+":latest", rig.Files{"a.yaml": configMap("a", "1"), "values.yaml": "replicas: 2\n"})
	app, source := ns.Deploy(t, url, "."), ns.Object("OCIRepository", "app")
	if message := app.WaitFailed(t); !strings.Contains(message, "values.yaml") {
		t.Errorf("the failure does not name values.yaml: %s", message)
	}

	pushWithFlux(t, url+":latest", rig.Files{"a.yaml": configMap("a", "1"), "b.yaml": configMap("b", "1")})
	source.Reconcile(t)
	equal(t, "inventory", app.Reconcile(t).Inventory(), []string{"ConfigMap/a", "ConfigMap/b"})

	pushWithFlux(t, url+":latest", rig.Files{"b.yaml": configMap("b", "2")})
	source.Reconcile(t)
	app.Reconcile(t)
	equal(t, "objects after pruning", ns.List(t, "ConfigMap"), []string{"ConfigMap/b"})
	equal(t, "updated value", ns.Object("ConfigMap", "b").Field(t, ".data.value"), "2")

	registry.Stop()
	source.Reconcile(t)
	if message := source.WaitFailed(t); !strings.Contains(message, "connection refused") {
		t.Errorf("the failure does not name the stopped registry: %s", message)
	}
}
