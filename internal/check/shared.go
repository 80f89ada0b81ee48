package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// overlap is one object of a cluster that several owners apply.
type overlap struct {
	site *site
	// copies has it once for each owner. If they differ, the first two do.
	copies []*cluster.Object
	// differsAt is the first field that is not the same, or nil.
	differsAt yamldoc.Path
}

// checkShared reports the objects that have two owners, with one finding for all that two owners share.
func (f *fleetChecker) checkShared(sites []*site) {
	type pair struct {
		first, second flux.Ref
		differs       bool
	}
	for _, s := range sites {
		var overlaps groups[pair, overlap]
		for _, copies := range s.copies() {
			if o := newOverlap(s, copies); len(o.copies) > 1 && !isSkipped(o.copies[1].Owner.Artifact, report.RuleSharedObject, o.place) {
				overlaps.add(pair{o.copies[0].Owner.ID, o.copies[1].Owner.ID, o.differsAt != nil}, o)
			}
		}
		for _, same := range overlaps.lists {
			f.reportOverlap(same)
		}
	}
}

// copies returns the lists of objects that are sure to be one in some cluster. Two paths of an artifact may be for
// staging and for production, so they count as of one cluster only if one depends on the other.
func (s *site) copies() [][]*cluster.Object {
	type identity struct {
		top    *cluster.Owner
		target string
		id     kube.ID
	}
	var all groups[identity, *cluster.Object]
	for _, owner := range s.owners {
		top, target := topOf(owner), owner.Target()
		for _, o := range owner.Objects {
			// An object that is only created if it is absent is meant to have another owner.
			if o.Name != "" && o.IsInInventory() && !flux.ApplyIfNotPresent.On(o.Node) {
				all.add(identity{top, target, s.ids[o]}, o)
			}
		}
	}
	var shared [][]*cluster.Object
	for i, key := range all.keys {
		var copies []*cluster.Object
		for _, first := range s.Dependencies(key.top) {
			if first != key.top {
				copies = append(copies, all.get(identity{first, key.target, key.id})...)
			}
		}
		if copies = append(copies, all.lists[i]...); len(copies) > 1 && !strings.Contains(key.target, "${") {
			shared = append(shared, copies)
		}
	}
	return shared
}

// topOf returns the highest owner above o that is known to be applied as a whole. That is not so for the root of an
// artifact that names no path and has no kustomization: it may hold the directories of several clusters.
func topOf(o *cluster.Owner) *cluster.Owner {
	root := o.Root
	if root.Object != nil || !root.Artifact.Content.Guessed || len(kustomize.KustomizationsIn(root.Artifact.Source().Files, root.Dir)) > 0 {
		return root
	}
	for o.Parent != nil && o.Parent != root {
		o = o.Parent
	}
	return o
}

func newOverlap(s *site, all []*cluster.Object) overlap {
	type applier struct {
		owner  flux.Ref
		header kube.Header
	}
	// A Kustomization with two specs is itself the shared object, and the rule for substitution reports a name that it repeats.
	o, seen := overlap{site: s}, map[applier]bool{}
	for _, one := range all {
		key := applier{one.Owner.ID, one.Header}
		if !seen[key] && !one.HasUnknownAt(nameField) && !one.HasUnknownAt(namespaceField) {
			seen[key], o.copies = true, append(o.copies, one)
		}
	}
	for i := 1; i < len(o.copies) && o.differsAt == nil; i++ {
		if o.differsAt = firstDifference(o.copies[0], o.copies[i]); o.differsAt != nil {
			o.copies[1], o.copies[i] = o.copies[i], o.copies[1]
		}
	}
	return o
}

// firstDifference returns a field that two copies of an object do not agree on, or nil.
func firstDifference(a, b *cluster.Object) yamldoc.Path {
	// Neither the way to name the object counts, nor what only tells where it came from.
	ignored := slices.Concat(a.UnknownIn(a.Node), b.UnknownIn(b.Node), []yamldoc.Path{
		yamldoc.Keys("apiVersion"), namespaceField, yamldoc.Keys("sops"), yamldoc.Keys("status"),
		yamldoc.Keys("metadata", "annotations", "config.kubernetes.io/origin"),
	})
	for _, common := range []flux.CommonMetadata{a.Owner.Spec.CommonMetadata, b.Owner.Spec.CommonMetadata} {
		for key := range common.Labels {
			ignored = append(ignored, yamldoc.Keys("metadata", "labels", key))
		}
		for key := range common.Annotations {
			ignored = append(ignored, yamldoc.Keys("metadata", "annotations", key))
		}
	}
	for _, pair := range [][2]*cluster.Object{{b, a}, {a, b}} {
		for field, n := range yamldoc.Walk(pair[0].Node) {
			isIgnored := func(p yamldoc.Path) bool { return len(p) <= len(field) && slices.Equal(p, field[:len(p)]) }
			if yamldoc.Scalar(n) != yamldoc.Scalar(field.In(pair[1].Node)) && !slices.ContainsFunc(ignored, isIgnored) {
				return field
			}
		}
	}
	return nil
}

func (o overlap) place() report.Place { return o.copies[1].Locate(o.differsAt).Place }

func (f *fleetChecker) reportOverlap(same []overlap) {
	o := same[0]
	first, second := o.copies[0], o.copies[1]
	owners := distinct(o.copies, func(one *cluster.Object) string { return one.Owner.ID.Namespace + "/" + one.Owner.ID.Name })
	by := "by the Kustomizations " + report.Some(owners)
	if first.Rendered != nil || second.Rendered != nil {
		by = "by " + report.Some(distinct(o.copies, func(one *cluster.Object) string { return describe(one.Owner.ID) }))
	} else if len(owners) == 1 {
		by = "twice by Kustomization " + owners[0]
	}
	id := o.site.ids[second]
	message := fmt.Sprintf("%s is applied %s%s", describe(flux.Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}), by, o.site.where())
	if o.differsAt != nil {
		message += fmt.Sprintf(", with different values of %s, so each undoes the other", o.differsAt)
	} else {
		message += ", so Flux may delete it when one of them drops it"
	}
	message += likewise(distinct(same, func(other overlap) string { return other.copies[1].String() })[1:])
	fails := o.differsAt != nil && second.Owner.Artifact.Config.Defaults.WrongResultFails && !first.Owner.Spec.Suspend
	finding := report.Findingf(fails, report.RuleSharedObject, o.place(), "%s", message).
		Fix("apply it from one Kustomization, and let the others depend on that")
	if other := first.Place(); other != second.Place() {
		finding.Remedy += "; it is also at " + other.String()
	}
	f.addAbout(second, "", unlessInDoubt(first.Owner, unlessInDoubt(second.Owner, finding)))
}
