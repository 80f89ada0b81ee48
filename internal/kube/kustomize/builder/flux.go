package builder

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// rewriteAsFlux makes k the kustomization that Flux puts at its path before a build: the one that is there, or else a
// list of what a scan finds, with the spec laid over it.
func (k *kustomization) rewriteAsFlux(s flux.BuildSpec) {
	if s.ResourcesOnly {
		k.Kustomization = types.Kustomization{TypeMeta: k.TypeMeta, Resources: k.Resources, Namespace: k.Namespace}
	}
	for _, e := range k.dir.Edges {
		if e.Field == kustomize.SpecComponents {
			k.Components = append(k.Components, e.Path)
		} else if e.Holder == "" {
			k.Resources = append(k.Resources, e.Path)
		}
	}
	// These are Flux's ways to get an empty kustomization past kustomize.
	// They show in the objects that generators, bases and components yield.
	switch {
	case len(k.Resources) > 0:
	case k.dir.Kustomization != nil:
		k.BuildMetadata = []string{types.OriginAnnotations}
	default:
		k.Namespace = "_placeholder"
	}
	k.specImages = map[int]int{}
	if s.TargetNamespace != "" {
		k.specSets = map[string]string{"namespace": "targetNamespace"}
	}
	k.Namespace = cmp.Or(s.TargetNamespace, k.Namespace)
	k.NamePrefix = cmp.Or(s.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(s.NameSuffix, k.NameSuffix)
	if len(s.BuildMetadata) > 0 {
		k.BuildMetadata = s.BuildMetadata
	}
	for _, p := range s.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: p.Patch, Target: selector(p.Target)})
	}
	for inSpec, image := range s.Images {
		i := slices.IndexFunc(k.Images, func(have types.Image) bool { return have.Name == image.Name })
		if i < 0 {
			i = len(k.Images)
			k.Images = append(k.Images, types.Image{Name: image.Name})
		}
		k.specImages[i] = inSpec
		merged := &k.Images[i]
		merged.NewName = cmp.Or(image.NewName, merged.NewName)
		// A digest left beside a new tag would win over it.
		if image.NewTag != "" || image.Digest != "" {
			merged.NewTag, merged.Digest = image.NewTag, image.Digest
		}
	}
}

func selector(s *flux.Selector) *types.Selector {
	if s == nil {
		return nil
	}
	return &types.Selector{
		ResId: resid.ResId{
			Gvk:  resid.Gvk{Group: s.Group, Version: s.Version, Kind: s.Kind},
			Name: s.Name, Namespace: s.Namespace,
		},
		AnnotationSelector: s.AnnotationSelector,
		LabelSelector:      s.LabelSelector,
	}
}
