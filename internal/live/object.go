// Package live is the only code that talks to a cluster. It follows published digests through Flux's objects, and writes
// nothing but the annotation that asks Flux to reconcile one.
//
// A view keeps a snapshot of the objects current. A walk finds those below each goal, and the state that each reports.
// A judge remembers earlier walks, and so tells a fresh failure from an old one. Only the view and the client do I/O.
package live

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

const (
	requestedAt    = "reconcile.fluxcd.io/requestedAt"
	ownerName      = flux.KustomizeGroup + "/name"
	ownerNamespace = flux.KustomizeGroup + "/namespace"
)

// object has the fields that matter of a Flux object of any kind. Those that its kind lacks are empty.
type object struct {
	Kind     string
	Metadata struct {
		Name, Namespace, UID string
		Generation           int64
		DeletionTimestamp    string
		Labels, Annotations  map[string]string
		ManagedFields        []managedFields
	}
	Spec struct {
		flux.OCIRepository
		Suspend             bool
		SourceRef, ChartRef flux.Ref
		KubeConfig          flux.KubeConfig
		PostBuild           flux.PostBuild
		ValuesFrom          []flux.ValuesSource
		Install, Upgrade    struct{ Remediation struct{ Retries int } }
	}
	Status struct {
		Conditions             []condition
		ObservedGeneration     int64
		LastHandledReconcileAt string
		Inventory              struct{ Entries []struct{ ID string } }

		Artifact struct {
			Revision       string
			LastUpdateTime time.Time
		}

		LastAppliedRevision, LastAttemptedRevision string

		HelmChart, LastAttemptedRevisionDigest, LastAttemptedReleaseAction string
	}
}

type managedFields struct {
	Manager  string
	FieldsV1 struct {
		Spec struct {
			Suspend *struct{} `json:"f:suspend"`
		} `json:"f:spec"`
	}
}

type condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
	LastTransitionTime            time.Time
}

func decode(document json.Marshaler) (*object, error) {
	data, err := document.MarshalJSON()
	if err != nil {
		return nil, err
	}
	o := &object{}
	return o, json.Unmarshal(data, o)
}

func (o *object) ref() flux.Ref {
	return flux.Ref{Kind: o.Kind, Namespace: o.Metadata.Namespace, Name: o.Metadata.Name}
}

// lastCondition returns the condition of that type, whichever spec it is about, or else the zero one.
func (o *object) lastCondition(name string) condition {
	for _, c := range o.Status.Conditions {
		if c.Type == name {
			return c
		}
	}
	return condition{}
}

// condition is lastCondition, unless that is about an earlier spec.
func (o *object) condition(name string) condition {
	if c := o.lastCondition(name); c.ObservedGeneration == o.Metadata.Generation {
		return c
	}
	return condition{}
}

func (o *object) is(name string) bool { return o.condition(name).Status == "True" }

// observed reports whether the status is about the current spec. Flux writes the conditions first, so they do not tell.
func (o *object) observed() bool { return o.Status.ObservedGeneration == o.Metadata.Generation }

func (o *object) deleting() bool { return o.Metadata.DeletionTimestamp != "" }

// source returns what a Kustomization or a HelmRelease reads. It is the zero Ref for a source.
func (o *object) source() flux.Ref {
	switch {
	case o.Kind == flux.KindKustomization:
		return o.Spec.SourceRef.In(o.Metadata.Namespace)
	case o.Spec.ChartRef.Name != "":
		return o.Spec.ChartRef.In(o.Metadata.Namespace)
	case o.Status.HelmChart != "":
		namespace, name, _ := strings.Cut(o.Status.HelmChart, "/")
		return flux.Ref{Kind: flux.KindHelmChart, Namespace: namespace, Name: name}
	}
	return flux.Ref{}
}

// owner returns the Kustomization that applies o. Its name is empty if none does.
func (o *object) owner() flux.Ref {
	return flux.Ref{Kind: flux.KindKustomization, Namespace: o.Metadata.Labels[ownerNamespace], Name: o.Metadata.Labels[ownerName]}
}

// children returns the Flux objects that o has applied to this cluster.
func (o *object) children() []flux.Ref {
	if o.Spec.KubeConfig != (flux.KubeConfig{}) {
		return nil
	}
	var refs []flux.Ref
	for _, entry := range o.Status.Inventory.Entries {
		// An ID is NAMESPACE_NAME_GROUP_KIND.
		parts := strings.Split(entry.ID, "_")
		if len(parts) == 4 && slices.Contains(mainKinds, parts[3]) && resources[parts[3]].group == parts[2] {
			refs = append(refs, flux.Ref{Kind: parts[3], Namespace: parts[0], Name: parts[1]})
		}
	}
	return refs
}

// readsMore reports whether o has inputs that can change while its spec and its source's revision seem the same.
func (o *object) readsMore() bool {
	return len(o.Spec.ValuesFrom)+len(o.Spec.PostBuild.SubstituteFrom) > 0 || o.Spec.ChartRef.Kind == flux.KindHelmChart
}

// shippedSuspended tells an object whose manifest suspends it from one that a person has suspended.
func (o *object) shippedSuspended() bool {
	return slices.ContainsFunc(o.Metadata.ManagedFields, func(m managedFields) bool {
		return m.Manager == "kustomize-controller" && m.FieldsV1.Spec.Suspend != nil
	})
}

// revision is what a source holds, or what another object last applied or tried.
func (o *object) revision() string {
	return cmp.Or(o.Status.Artifact.Revision, o.Status.LastAppliedRevision, o.Status.LastAttemptedRevision)
}

func compareRefs(a, b flux.Ref) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
