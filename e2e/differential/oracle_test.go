// Package differential_test compares fluxpack's in-memory build with the library
// that kustomize-controller builds with. It needs no server.
//
// No test here is parallel: Flux's build resets kustomize's global OpenAPI schema.
package differential_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	flux "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// An object is any Kubernetes object, or part of one, as JSON decodes it.
type object = map[string]any

// fluxBuild follows kustomize-controller from the unpacked artifact to the
// objects that it builds.
func fluxBuild(t failer, in input) ([]object, error) {
	root, err := os.MkdirTemp("", "differential")
	must(t, err)
	defer func() { must(t, os.RemoveAll(root)) }()
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	for name, data := range in.files {
		name = filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(data), 0o600))
	}
	var spec object
	must(t, yaml.Unmarshal([]byte(in.spec), &spec))
	kustomization := unstructured.Unstructured{Object: object{"spec": spec}}

	dir := filepath.Join(root, in.dir)
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	if _, err := flux.NewGenerator(root, kustomization).WriteFile(dir); err != nil {
		return nil, err
	}
	built, err := flux.SecureBuild(root, dir, false)
	if err != nil {
		return nil, err
	}
	var objects []object
	for _, res := range built.Resources() {
		if res.GetName() == "" || res.GetKind() == "" || res.GetApiVersion() == "" {
			return nil, errors.New("an object lacks its apiVersion, kind or name")
		}
		decoded, err := decode(&res.RNode)
		if err != nil {
			return nil, err
		}
		objects = append(objects, decoded)
	}
	return objects, nil
}

func decode(node *kyaml.RNode) (object, error) {
	data, err := node.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", node.GetName(), err)
	}
	var decoded object
	return decoded, json.Unmarshal(data, &decoded)
}
