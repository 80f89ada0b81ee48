package diff

import (
	"maps"
	"reflect"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/report"
)

type pathID struct{ dir, kustomization string }

func idOf(p *cluster.Owner) pathID { return pathID{p.Dir, p.Declared()} }

// placed is an object and the path that builds it.
type placed struct {
	*cluster.Object
	in pathID
}

type objectID struct {
	in                           pathID
	group, kind, namespace, name string
}

func (o placed) exact() objectID {
	return objectID{o.in, o.Group(), o.Kind, o.Namespace, o.Name}
}

func (o placed) unhashed() objectID {
	id := o.exact()
	id.name = o.BaseName()
	return id
}

func (o placed) anywhere() objectID {
	id := o.exact()
	id.in = pathID{}
	return id
}

func (o placed) subject() report.Subject {
	return report.Subject{Path: o.in.dir, Kustomization: o.in.kustomization, Namespace: o.Namespace, Name: o.Name}
}

func (c *comparison) compareObjects() {
	c.unbuilt, c.affected = map[pathID]bool{}, map[pathID]bool{}
	c.markUnbuilt(c.before, c.after)
	c.markUnbuilt(c.after, c.before)

	before, after := c.objects(c.before), c.objects(c.after)
	for _, id := range []func(placed) objectID{placed.exact, placed.unhashed, placed.anywhere} {
		before, after = c.match(before, after, id)
	}
	for _, o := range before {
		if c.stopped() {
			return
		}
		c.addObject(report.Change{Action: report.ActionRemoved}, o, o.subject())
	}
	for _, o := range after {
		if c.stopped() {
			return
		}
		c.addObject(c.added(o), o, o.subject())
	}
}

// markUnbuilt notes the paths of v that did not build. Such a path may hold the
// Kustomizations that lead to others, whose absence from v then proves nothing.
func (c *comparison) markUnbuilt(v, other version) {
	listed, complete := map[pathID]bool{}, true
	for _, p := range v.owners {
		listed[idOf(p)] = true
		if p.State != cluster.Built {
			c.unbuilt[idOf(p)], complete = true, false
		}
	}
	for _, p := range other.owners {
		if !complete && p.Object != nil && !listed[idOf(p)] && v.files.IsDir(p.Dir) {
			c.unbuilt[idOf(p)] = true
		}
	}
}

func (c *comparison) objects(v version) []placed {
	var all []placed
	for _, p := range v.owners {
		if c.unbuilt[idOf(p)] {
			continue
		}
		for _, o := range p.Objects {
			all = append(all, placed{o, idOf(p)})
		}
	}
	return all
}

// match compares the objects that have one id, and returns those left over.
func (c *comparison) match(before, after []placed, id func(placed) objectID) (gone, fresh []placed) {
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
		c.compareObject(before[queue[0]], o)
	}
	for i, o := range before {
		if !taken[i] {
			gone = append(gone, o)
		}
	}
	return gone, fresh
}

func (c *comparison) compareObject(before, after placed) {
	change, subject := report.Change{Action: report.ActionChanged}, after.subject()
	if a, b := decode(before.Node), decode(after.Node); !reflect.DeepEqual(a, b) {
		change.Fields = fields("", c.secrets.mask(a), c.secrets.mask(b))
	}
	switch {
	case before.in != after.in:
		change.Action, subject.FromPath, subject.FromKustomization = report.ActionMoved, before.in.dir, before.in.kustomization
		change.Notes = []string{"if another Kustomization takes it over, the old one may prune it first"}
	case len(change.Fields) == 0:
		return
	}
	c.affected[before.in] = true
	c.addObject(change, after, subject)
}

// added shows the object without its name, so that those that differ in nothing else group.
func (c *comparison) added(o placed) report.Change {
	change := report.Change{Action: report.ActionAdded}
	body, ok := c.secrets.mask(decode(o.Node)).(map[string]any)
	if !ok || o.Kind == "CustomResourceDefinition" {
		change.Notes = []string{"the content is not shown"}
		return change
	}
	delete(body, "kind")
	if metadata, ok := body["metadata"].(map[string]any); ok {
		maps.DeleteFunc(metadata, func(key string, _ any) bool { return key == "name" || key == "namespace" })
		if len(metadata) == 0 {
			delete(body, "metadata")
		}
	}
	change.Diff = joinLines(slices.Collect(prefixed("+", encode(body))))
	return change
}

func (c *comparison) addObject(change report.Change, o placed, to report.Subject) {
	change.Type, change.Kind, c.affected[o.in] = typeObject, o.Kind, true
	count(&c.summary.Objects, change.Action)
	c.add(change, to)
}
