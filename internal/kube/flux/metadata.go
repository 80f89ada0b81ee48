package flux

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// OwnerNameLabel holds the name of the Kustomization that applied an object.
const OwnerNameLabel = KustomizeGroup + "/name"

// OwnerLabels returns the labels by which Flux marks the objects of a Kustomization.
func OwnerLabels(owner Ref) CommonMetadata {
	return CommonMetadata{Labels: map[string]string{OwnerNameLabel: owner.Name, KustomizeGroup + "/namespace": owner.Namespace}}
}

// Sets reports whether m sets a key in the field of an object's metadata with that name.
func (m CommonMetadata) Sets(field, key string) bool {
	_, isLabel := m.Labels[key]
	_, isAnnotation := m.Annotations[key]
	return field == "labels" && isLabel || field == "annotations" && isAnnotation
}

// WithMetadata returns an object with labels and annotations laid over its own. It does not change the object.
// Labels that are no map, which Flux would discard, are left as they are for the checks to report.
func WithMetadata(object *yaml.Node, m CommonMetadata) *yaml.Node {
	own := yamldoc.Unalias(yamldoc.Keys("metadata", "labels").In(object))
	if own != nil && own.Kind != yaml.MappingNode && own.ShortTag() != "!!null" {
		m.Labels = nil
	}
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		object = yamldoc.With(object, yamldoc.Keys("metadata", "labels", key), yamldoc.String(m.Labels[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(m.Annotations)) {
		object = yamldoc.With(object, yamldoc.Keys("metadata", "annotations", key), yamldoc.String(m.Annotations[key]))
	}
	return object
}

// DecryptOptOut is the annotation that, set to "disabled", keeps an object from Flux's decryptor. No label does that.
const DecryptOptOut = KustomizeGroup + "/decrypt"

// Directive is a label or an annotation by which an object asks kustomize-controller for other treatment.
type Directive struct{ Key, Value string }

// The directives that decide whether an object is applied, replaced or deleted.
var (
	ReconcileDisabled = Directive{KustomizeGroup + "/reconcile", "disabled"}
	ApplyIgnored      = Directive{KustomizeGroup + "/ssa", "ignore"}
	ApplyIfNotPresent = Directive{KustomizeGroup + "/ssa", "ifnotpresent"}
	ApplyMerged       = Directive{KustomizeGroup + "/ssa", "merge"}
	PruneDisabled     = Directive{KustomizeGroup + "/prune", "disabled"}
	ForceEnabled      = Directive{KustomizeGroup + "/force", "enabled"}
)

// On reports whether an object has the directive. Flux takes its value in any letter case.
func (d Directive) On(object *yaml.Node) bool {
	metadata := yamldoc.Field(object, "metadata")
	return strings.EqualFold(yamldoc.Scalar(metadata, "labels", d.Key), d.Value) ||
		strings.EqualFold(yamldoc.Scalar(metadata, "annotations", d.Key), d.Value)
}
