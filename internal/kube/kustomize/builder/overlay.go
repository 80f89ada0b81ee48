package builder

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// overlay lays the spec, less its components, over the path's kustomization.
func overlay(s flux.BuildSpec, k *types.Kustomization) {
	k.Namespace = cmp.Or(s.TargetNamespace, k.Namespace)
	k.NamePrefix = cmp.Or(s.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(s.NameSuffix, k.NameSuffix)
	if len(s.BuildMetadata) > 0 {
		k.BuildMetadata = s.BuildMetadata
	}
	for _, p := range s.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: p.Patch, Target: selector(p.Target)})
	}
	for _, image := range s.Images {
		i := slices.IndexFunc(k.Images, func(have types.Image) bool { return have.Name == image.Name })
		if i < 0 {
			i = len(k.Images)
			k.Images = append(k.Images, types.Image{Name: image.Name})
		}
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
