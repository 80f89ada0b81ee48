package e2e_test

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

func TestPodinfo(t *testing.T) {
	t.Parallel()
	const overlay = "deploy/overlays/production"
	podinfo := env.Shared(t, "data/repos/podinfo")
	w, url := env.NewWorkspace(t, nil), env.Registry.NewRepository(t)
	pushed := w.Push(t, url+":latest", "--path", podinfo).Only(t)

	t.Run("every client pulls the same files", func(t *testing.T) {
		want := rig.ReadFiles(t, podinfo)
		equal(t, "fluxcd/pkg/oci", pullWithFlux(t, url+":latest"), want)
		equal(t, "crane export", pullWithCrane(t, url+":latest"), want)
		equal(t, "fluxpack pull", pull(t, url+":latest"), want)
	})

	t.Run("Flux applies production", func(t *testing.T) {
		ns := env.Cluster.NewNamespace(t)
		source := ns.OCIRepository(t, "podinfo", url, "latest")
		applied := ns.Kustomization(t, "podinfo", rig.KustomizationSpec{Source: source, Path: overlay}).WaitReady(t)
		equal(t, "revision", applied.Status.LastAppliedRevision, "latest@"+pushed.Digest)
		equal(t, "number of objects", len(applied.Inventory()), 25)
		equal(t, "inventory against kustomize build", applied.Inventory(),
			objectsIn(t, w.Tool(t, "kustomize", "build", filepath.Join(podinfo, overlay))))

		production := env.Cluster.Namespace(t, "production")
		equal(t, "workloads", production.List(t, "Deployment", "StatefulSet"), []string{
			"Deployment/backend", "Deployment/cache", "Deployment/database-replica", "Deployment/frontend",
			"StatefulSet/database-primary",
		})
		labels := production.Object("Deployment", "frontend").Get(t).Metadata.Labels
		equal(t, "label from the overlay", labels["app.kubernetes.io/environment"], "production")
	})
}

// objectsIn returns the objects of a YAML stream as sorted "Kind/name" strings.
func objectsIn(t *testing.T, manifests string) []string {
	t.Helper()
	var objects []string
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var object struct {
			Kind     string
			Metadata struct{ Name string }
		}
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			slices.Sort(objects)
			return objects
		case err != nil:
			t.Fatal(err)
		}
		objects = append(objects, object.Kind+"/"+object.Metadata.Name)
	}
}
