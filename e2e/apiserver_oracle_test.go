package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/fluxcd/pkg/ssa/normalize"
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// A dryRunner takes a file to a real API server as kustomize-controller does, with the controller's own libraries.
type dryRunner struct {
	client client.Client
	// version is the server's, such as "1.34".
	version string
}

// newDryRunner knows the kinds that the cluster serves now.
func newDryRunner(t *testing.T, cluster *rig.Cluster) dryRunner {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
	noError(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	noError(t, err)
	version, err := server.ServerVersion()
	noError(t, err)
	groups, err := restmapper.GetAPIGroupResources(server)
	noError(t, err)
	c, err := client.New(config, client.Options{Mapper: restmapper.NewDiscoveryRESTMapper(groups)})
	noError(t, err)
	return dryRunner{c, version.Major + "." + version.Minor}
}

// apply returns the object of a file as it was built, and as the cluster would hold it.
func (d dryRunner) apply(ctx context.Context, file []byte) (built, held *unstructured.Unstructured, err error) {
	defer func() {
		// The controller fails the reconciliation when a library panics.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if built, err = buildObject(file); err != nil {
		return nil, nil, err
	}
	held = built.DeepCopy()
	objects := []*unstructured.Unstructured{held}
	ssautil.SetCommonMetadata(objects, map[string]string{"kustomize.toolkit.fluxcd.io/name": "app"}, nil)
	if err := normalize.UnstructuredList(objects); err != nil {
		return nil, nil, err
	}
	ssautil.RemoveCABundleFromCRD(held)
	apply := client.Apply //nolint:staticcheck // It is what Flux sends.
	return built, held, d.client.Patch(ctx, held, apply, client.DryRunAll, client.ForceOwnership, client.FieldOwner("kustomize-controller"))
}

func buildObject(file []byte) (*unstructured.Unstructured, error) {
	files := filesys.MakeFsInMemory()
	if err := errors.Join(files.WriteFile("/object.yaml", file),
		files.WriteFile("/kustomization.yaml", []byte("resources: [object.yaml]"))); err != nil {
		return nil, err
	}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/")
	if err != nil {
		return nil, err
	}
	text, err := resources.AsYaml()
	if err != nil {
		return nil, err
	}
	objects, err := ssautil.ReadObjects(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	if len(objects) != 1 {
		return nil, errors.New("the object lacks its apiVersion, kind or name")
	}
	return objects[0], nil
}
