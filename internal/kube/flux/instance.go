package flux

import (
	"cmp"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Instance is the spec of a FluxInstance. Flux Operator makes a source and a Kustomization of its sync.
type Instance struct {
	// Sync is a mapping.
	Sync *yaml.Node
	// Patches, which may be nil, lists those that the operator applies to all that it makes.
	Patches *yaml.Node
}

// InstanceIn finds an instance with a sync in a document: a FluxInstance, a HelmRelease of the operator's chart
// flux-instance, or a file of values for that chart.
func InstanceIn(document *yaml.Node) (Instance, bool) {
	var spec *yaml.Node
	switch h := kube.HeaderOf(document); {
	case h.Is(OperatorGroup, KindFluxInstance):
		spec = yamldoc.Field(document, "spec")
	case IsHelmRelease(h):
		spec = yamldoc.Field(document, "spec", "values", "instance")
	case h.Kind == "":
		spec = yamldoc.Field(document, "instance")
	}
	sync := yamldoc.Field(spec, "sync")
	return Instance{Sync: sync, Patches: yamldoc.Field(spec, "kustomize", "patches")}, len(yamldoc.Entries(sync)) > 0
}

// Source returns the one that the operator makes in its namespace. The Kustomization has the same name.
func (i Instance) Source(namespace string) Ref {
	return Ref{
		Kind:      cmp.Or(yamldoc.Scalar(i.Sync, "kind"), KindGitRepository),
		Namespace: namespace,
		Name:      cmp.Or(yamldoc.Scalar(i.Sync, "name"), namespace),
	}
}

// Dir returns the clean form of the sync's path, or "" if it has none, as a patch of an instance may not.
func (i Instance) Dir() string {
	if yamldoc.Field(i.Sync, "path") == nil {
		return ""
	}
	return Kustomization{Path: yamldoc.Scalar(i.Sync, "path")}.Dir()
}
