package diff

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// placed is an object and the owner that applies it.
type placed struct {
	*cluster.Object
	in owner
}

type objectID struct {
	kube.ID
	in ownerID
}

func (o placed) exact() objectID { return objectID{o.ID(), o.in.id} }

func (o placed) unhashed() objectID {
	id := o.exact()
	id.Name = o.BaseName()
	return id
}

func (o placed) anywhere() objectID { return objectID{ID: o.ID()} }

// inAnyNamespace returns an id by which an object with no namespace is the same as one with a namespace, where their
// owner may have any targetNamespace.
func inAnyNamespace(objects []placed) func(placed) objectID {
	open := map[objectID]bool{}
	for _, o := range objects {
		if o.Namespace == "" && o.in.Unspecified {
			open[o.exact()] = true
		}
	}
	return func(o placed) objectID {
		id := o.exact()
		if id.Namespace = ""; open[id] {
			return id
		}
		return o.exact()
	}
}

func (c *comparison) subject(o placed) report.Subject {
	s := report.Subject{Path: o.in.Dir, Kustomization: o.in.id.name, Cluster: o.in.id.cluster, Namespace: o.Namespace, Name: o.Name}
	s.Artifact, s.PinnedBy = c.artifactsOf(o.in)
	if o.in.id.kind != flux.KindKustomization {
		s.OwnerKind, s.Kustomization = o.in.id.kind, releaseName(o.Owner)
	}
	return s
}

// compareObjects compares those behind pins and, if withOwn is set, those of the artifact itself.
func (c *comparison) compareObjects(ctx context.Context, withOwn bool) {
	c.markUnbuilt(c.before, c.after)
	c.markUnbuilt(c.after, c.before)

	before, after := c.objects(c.before, withOwn), c.objects(c.after, withOwn)
	for _, id := range []func(placed) objectID{placed.exact, placed.unhashed, placed.anywhere} {
		before, after = c.match(ctx, before, after, id)
	}
	before, after = c.match(ctx, before, after, inAnyNamespace(slices.Concat(before, after)))
	c.addRemoved(before)
	for _, o := range after {
		if c.stopped() {
			return
		}
		c.addObject(c.added(ctx, o), o, c.subject(o))
	}
}

func (c *comparison) objects(v version, withOwn bool) []placed {
	var all []placed
	for _, p := range v.owners {
		if c.unbuilt[p.id] || p.isOwn && !withOwn {
			continue
		}
		for _, o := range p.Objects {
			all = append(all, placed{o, p})
		}
	}
	return all
}

// match compares the objects that have one id, and returns those left over.
func (c *comparison) match(ctx context.Context, before, after []placed, id func(placed) objectID) (gone, fresh []placed) {
	waiting := map[objectID][]int{}
	for i, o := range before {
		waiting[id(o)] = append(waiting[id(o)], i)
	}
	taken := make([]bool, len(before))
	for _, o := range after {
		if c.stopped() {
			return nil, nil
		}
		queue := waiting[id(o)]
		if len(queue) == 0 {
			fresh = append(fresh, o)
			continue
		}
		waiting[id(o)], taken[queue[0]] = queue[1:], true
		c.compareObject(ctx, before[queue[0]], o)
	}
	for i, o := range before {
		if !taken[i] {
			gone = append(gone, o)
		}
	}
	return gone, fresh
}

func (c *comparison) compareObject(ctx context.Context, before, after placed) {
	change, subject := report.Change{Action: report.ActionChanged}, c.subject(after)
	if before.Node != after.Node && !reflect.DeepEqual(decode(before.Node), decode(after.Node)) {
		a, b := c.secrets().maskObject(ctx, before.Object, before.Node), c.secrets().maskObject(ctx, after.Object, after.Node)
		change.Fields = fields("", a, c.withoutRedraws(ctx, a, b, before.Object, after.Object))
	}
	if after.Rendered != nil {
		c.explainRendered(&change, before, after)
	}
	// A release keeps its objects whichever path declares it.
	isSameRelease := after.Rendered != nil && before.in.ID == after.in.ID && before.in.id.cluster == after.in.id.cluster
	switch {
	case before.in.id != after.in.id && !isSameRelease:
		change.Action, subject.FromPath, subject.FromKustomization = report.ActionMoved, before.in.Dir, before.in.id.name
		if before.in.id.name == "" || before.in.id.name != after.in.id.name {
			change.Notes = append(change.Notes, "if another Kustomization takes it over, the old one may prune it first")
		}
	case len(change.Fields) == 0:
		return
	}
	c.affected[before.in.id] = true
	e := c.addObject(change, after, subject)
	e.from, e.upgrade = c.subject(before), upgradeOf(before.Object, after.Object, change.Fields)
}

// addRemoved tells the objects that Flux deletes from those that it keeps.
func (c *comparison) addRemoved(gone []placed) {
	// Helm leaves hooks and crds/ as they are.
	gone = slices.DeleteFunc(gone, func(o placed) bool { return o.Rendered != nil && !o.IsInInventory() })
	if len(gone) == 0 {
		return
	}
	orphaned, deferred := effect.Kept(c.pair.Before, c.pair.After)
	for _, o := range gone {
		if c.stopped() {
			return
		}
		change := report.Change{Action: report.ActionRemoved, Stays: orphaned[o.Object]}
		if deferred[o.Object] {
			change.Notes = []string{"its owner is suspended, and deletes it once it is resumed"}
		}
		c.addObject(change, o, c.subject(o))
	}
}

// added shows the object without its name, so that those that differ in nothing else group.
func (c *comparison) added(ctx context.Context, o placed) report.Change {
	change := report.Change{Action: report.ActionAdded, Notes: []string{"the content is not shown"}}
	if o.Kind == "CustomResourceDefinition" {
		return change
	}
	body, ok := c.secrets().maskObject(ctx, o.Object, o.Node).(map[string]any)
	if !ok {
		return change
	}
	delete(body, "kind")
	if metadata, ok := body["metadata"].(map[string]any); ok {
		maps.DeleteFunc(metadata, func(key string, _ any) bool { return key == "name" || key == "namespace" })
		if len(metadata) == 0 {
			delete(body, "metadata")
		}
	}
	change.Notes, change.Diff = nil, joinLines(slices.Collect(prefixed("+", encode(body))))
	return change
}

func (c *comparison) addObject(change report.Change, o placed, to report.Subject) *entry {
	change.Type, change.Kind, c.affected[o.in.id] = typeObject, o.Kind, true
	if o.in.isOwn {
		count(&c.summary.Objects, change.Action)
	} else {
		count(&c.summary.Pinned, change.Action)
	}
	return c.add(change, to)
}
