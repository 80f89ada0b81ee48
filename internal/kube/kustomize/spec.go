package kustomize

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// Spec holds the fields of a Flux Kustomization's spec that shape its objects.
type Spec struct {
	TargetNamespace         string   `yaml:"targetNamespace"`
	NamePrefix              string   `yaml:"namePrefix"`
	NameSuffix              string   `yaml:"nameSuffix"`
	Patches                 []Patch  `yaml:"patches"`
	Images                  []Image  `yaml:"images"`
	Components              []string `yaml:"components"`
	IgnoreMissingComponents bool     `yaml:"ignoreMissingComponents"`
	BuildMetadata           []string `yaml:"buildMetadata"`
	// CommonMetadata is not applied by Build: Flux adds it after substitution.
	CommonMetadata *CommonMetadata `yaml:"commonMetadata"`
	Decryption     *Decryption     `yaml:"decryption"`
}

// Patch is a strategic merge patch or a JSON patch.
type Patch struct {
	Patch  string    `yaml:"patch"`
	Target *Selector `yaml:"target"`
}

// Selector chooses the objects that a Patch applies to.
type Selector struct {
	Group              string `yaml:"group"`
	Version            string `yaml:"version"`
	Kind               string `yaml:"kind"`
	Namespace          string `yaml:"namespace"`
	Name               string `yaml:"name"`
	AnnotationSelector string `yaml:"annotationSelector"`
	LabelSelector      string `yaml:"labelSelector"`
}

// Image changes the name, tag or digest of a container image.
type Image struct {
	Name    string `yaml:"name"`
	NewName string `yaml:"newName"`
	NewTag  string `yaml:"newTag"`
	Digest  string `yaml:"digest"`
}

// CommonMetadata is what Flux adds to the metadata of every object.
type CommonMetadata struct {
	Labels      map[string]string `yaml:"labels"`
	Annotations map[string]string `yaml:"annotations"`
}

// Decryption says that the cluster decrypts SOPS files.
type Decryption struct {
	Provider string `yaml:"provider"`
}

// overlay lays the spec, less its components, over the path's kustomization.
func (s Spec) overlay(k *types.Kustomization) {
	k.Namespace = cmp.Or(s.TargetNamespace, k.Namespace)
	k.NamePrefix = cmp.Or(s.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(s.NameSuffix, k.NameSuffix)
	if len(s.BuildMetadata) > 0 {
		k.BuildMetadata = s.BuildMetadata
	}
	for _, p := range s.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: p.Patch, Target: p.Target.selector()})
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

func (s *Selector) selector() *types.Selector {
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
