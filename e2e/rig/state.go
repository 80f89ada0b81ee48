package rig

import (
	"slices"
	"strings"
)

// State holds the fields of an object that tests read. Object.Field reaches the rest.
type State struct {
	Metadata struct {
		Name, Namespace, UID string
		DeletionTimestamp    string
		Generation           int64
		Labels               map[string]string
	}
	Spec struct {
		Suspend   bool
		SourceRef struct{ Name string }
	}
	// Data is that of a ConfigMap, or in base64 that of a Secret.
	Data   map[string]string
	Status Status
}

// Status is the status of a Flux source, Kustomization or HelmRelease.
type Status struct {
	Conditions             []Condition
	ObservedGeneration     int64
	LastHandledReconcileAt string

	// Artifact is what a source last fetched. Its metadata are the manifest's annotations.
	Artifact struct {
		Revision string
		Metadata map[string]string
	}

	LastAppliedRevision string
	Inventory           struct{ Entries []struct{ ID string } }

	// History has the releases of a HelmRelease, the newest first.
	History []struct {
		Name    string
		Version int
	}
	StorageNamespace string
}

// Condition is an entry of status.conditions.
type Condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
}

// Inventory returns what a Kustomization applied, as sorted "Kind/name" strings.
func (s State) Inventory() []string {
	var objects []string
	for _, entry := range s.Status.Inventory.Entries {
		// An ID is namespace_name_group_kind, with "__" for a colon in the name.
		parts := strings.Split(entry.ID, "_")
		name := strings.Join(parts[1:len(parts)-2], "_")
		objects = append(objects, parts[len(parts)-1]+"/"+strings.ReplaceAll(name, "__", ":"))
	}
	slices.Sort(objects)
	return objects
}

// verdict returns the Ready condition, unless it is about an earlier spec.
func (s State) verdict() Condition {
	for _, c := range s.Status.Conditions {
		if c.Type == "Ready" && c.ObservedGeneration == s.Metadata.Generation {
			return c
		}
	}
	return Condition{}
}

// ready reports whether Flux has succeeded with the current spec. Flux writes the
// conditions before the rest of the status, so they alone do not say that the
// revision and the inventory are there.
func (s State) ready() bool {
	return s.verdict().Status == "True" && s.Status.ObservedGeneration == s.Metadata.Generation
}

// settled reports whether Flux has finished an attempt at the current spec.
func (s State) settled() bool {
	return s.ready() || s.verdict().Status == "False"
}
