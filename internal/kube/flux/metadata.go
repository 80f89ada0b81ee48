package flux

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// OwnerLabels returns the labels by which Flux marks the objects of a Kustomization.
func OwnerLabels(owner Ref) CommonMetadata {
	return CommonMetadata{Labels: map[string]string{KustomizeGroup + "/name": owner.Name, KustomizeGroup + "/namespace": owner.Namespace}}
}

// Sets reports whether m sets a key in the field of an object's metadata with that name.
func (m CommonMetadata) Sets(field, key string) bool {
	_, isLabel := m.Labels[key]
	_, isAnnotation := m.Annotations[key]
	return field == "labels" && isLabel || field == "annotations" && isAnnotation
}

// WithMetadata returns an object with labels and annotations laid over its own. It does not change the object.
func WithMetadata(object *yaml.Node, m CommonMetadata) *yaml.Node {
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		object = yamldoc.With(object, yamldoc.Keys("metadata", "labels", key), yamldoc.String(m.Labels[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(m.Annotations)) {
		object = yamldoc.With(object, yamldoc.Keys("metadata", "annotations", key), yamldoc.String(m.Annotations[key]))
	}
	return object
}
