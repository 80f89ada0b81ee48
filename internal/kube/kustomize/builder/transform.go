package builder

import (
	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // the only public way to kustomize's transformers
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// The fields that kustomize writes by default. It keeps its own tables private.
var (
	namespaceFields = []types.FieldSpec{
		{Gvk: resid.Gvk{Kind: "Namespace"}, Path: "metadata/name", CreateIfNotPresent: true},
		{Gvk: resid.Gvk{Group: "apiregistration.k8s.io", Kind: "APIService"}, Path: "spec/service/namespace", CreateIfNotPresent: true},
		{
			Gvk:  resid.Gvk{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
			Path: "spec/conversion/webhook/clientConfig/service/namespace",
		},
	}
	imageFields = []types.FieldSpec{
		{Path: "spec/containers[]/image", CreateIfNotPresent: true},
		{Path: "spec/initContainers[]/image", CreateIfNotPresent: true},
		{Path: "spec/volumes[]/image/reference", CreateIfNotPresent: true},
		{Path: "spec/template/spec/containers[]/image", CreateIfNotPresent: true},
		{Path: "spec/template/spec/initContainers[]/image", CreateIfNotPresent: true},
		{Path: "spec/template/spec/volumes[]/image/reference", CreateIfNotPresent: true},
	}
)

// transform applies the settings of k in kustomize's order.
func (a *assembly) transform(objects []*resource.Resource, k *kustomization) ([]*resource.Resource, error) {
	var steps []resmap.Transformer
	helpers := resmap.NewPluginHelpers(patchLoader{fs: a.fs, k: k}, nil, a.factory, nil)
	for _, p := range k.Patches {
		patch := &builtins.PatchTransformerPlugin{Path: p.Path, Patch: p.Patch, Target: p.Target, Options: p.Options}
		if err := patch.Config(helpers, nil); err != nil {
			return nil, err
		}
		if p.Target == nil {
			steps = append(steps, patch)
		} else {
			steps = append(steps, oneByOne{patch, p.Target})
		}
	}
	if k.Namespace != "" {
		namespace := &builtins.NamespaceTransformerPlugin{ObjectMeta: types.ObjectMeta{Namespace: k.Namespace}, FieldSpecs: namespaceFields}
		steps = append(steps, oneByOne{namespace, nil})
	}
	for _, image := range k.Images {
		steps = append(steps, &builtins.ImageTagTransformerPlugin{ImageTag: image, FieldSpecs: imageFields})
	}
	for _, step := range steps {
		set := setOf(objects...)
		if err := step.Transform(set); err != nil {
			return nil, err
		}
		if objects = remaining(set); !areDistinct(objects) {
			return nil, errUnusual
		}
	}
	return objects, nil
}

// oneByOne runs a transformer on each object alone, where it has no other to compare it with.
// The transformer must treat each object by itself.
type oneByOne struct {
	transformer resmap.Transformer
	// target, unless nil, selects the objects that the transformer acts on.
	target *types.Selector
}

func (t oneByOne) Transform(set resmap.ResMap) error {
	// A faulty patch fails even if it selects nothing.
	err := t.transformer.Transform(resmap.New())
	selected := set.Resources()
	if err == nil && t.target != nil {
		selected, err = set.Select(*t.target)
	}
	if err != nil {
		return err
	}
	for _, r := range selected {
		alone := resmap.New()
		if err := alone.Append(r); err != nil {
			return err
		}
		if err := t.transformer.Transform(alone); err != nil {
			return err
		}
	}
	return nil
}
