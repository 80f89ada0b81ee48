package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// treeEditor draws a tree, and edits it.
type treeEditor struct {
	treeVersion
	random *rand.Rand
	serial int
}

func (e *treeEditor) version() treeVersion {
	v := e.treeVersion
	v.root = v.root.clone()
	return v
}

func (e *treeEditor) oneIn(n int) bool { return e.random.IntN(n) == 0 }

func (e *treeEditor) newName(prefix string) string {
	e.serial++
	return fmt.Sprint(prefix, e.serial)
}

func (e *treeEditor) drawPolicy() string {
	policies := []string{"", "", "MirrorPrune", "Delete", "Orphan", "WaitForTermination"}
	return policies[e.random.IntN(len(policies))]
}

func (e *treeEditor) drawConfigMap() *treeNode {
	n := &treeNode{kind: kindConfigMap, name: e.newName("c"), spared: e.oneIn(6), generated: e.oneIn(5)}
	n.immutable = !n.generated && e.oneIn(3)
	n.forced = n.immutable && e.oneIn(5)
	return n
}

func (e *treeEditor) drawKustomization() *treeNode {
	n := &treeNode{kind: kindKustomization, name: e.newName("k"), spared: e.oneIn(8)}
	n.spec = treeSpec{dir: e.newName("d"), deletionPolicy: e.drawPolicy(), prune: !e.oneIn(4), force: e.oneIn(3)}
	for range 1 + e.random.IntN(3) {
		n.children = append(n.children, e.drawConfigMap())
	}
	return n
}

// drawTree starts with a root that prunes and that no edit changes, since it is in no artifact.
func (e *treeEditor) drawTree(pins int, hasCRD bool) {
	e.root = &treeNode{
		kind: kindKustomization, name: "root", spec: treeSpec{dir: "top", prune: true}, children: []*treeNode{e.drawConfigMap()},
	}
	for range pins {
		e.addApp()
	}
	for range 4 - pins {
		e.pick(takesObjects).adopt(e.drawKustomization())
	}
	if hasCRD {
		e.pick(takesObjects).adopt(&treeNode{kind: kindCRD, name: "widgets"})
		// Without their CRD Flux can neither apply nor prune the widgets, so they have a Kustomization to themselves.
		e.root.adopt(&treeNode{
			kind: kindKustomization, name: "widgets", spec: treeSpec{dir: "widgets", prune: true}, fixed: true,
			children: []*treeNode{{kind: kindWidget, name: "plain", fixed: true}, {kind: kindWidget, name: "spared", spared: true, fixed: true}},
		})
	}
}

func (e *treeEditor) addApp() *treeNode {
	app := e.drawKustomization()
	app.pin, app.spared = e.newName("app"), false
	e.root.adopt(app)
	return app
}

func (n *treeNode) adopt(child *treeNode) { n.children = append(n.children, child) }

func (p *treePlace) detach() {
	p.owner.children = slices.DeleteFunc(p.owner.children, func(n *treeNode) bool { return n == p.treeNode })
}

func takesObjects(p *treePlace) bool { return p.kind == kindKustomization }
func isSubtree(p *treePlace) bool    { return p.kind == kindKustomization && p.owner != nil }
func isLeaf(p *treePlace) bool       { return p.kind != kindKustomization }

// pick returns a random place that suits, or nil.
func (e *treeEditor) pick(suits func(*treePlace) bool) *treePlace {
	places := slices.DeleteFunc(e.places(), func(p *treePlace) bool { return p.fixed || !suits(p) })
	if len(places) == 0 {
		return nil
	}
	return places[e.random.IntN(len(places))]
}

// leaveBehind keeps the directories of a Kustomization, and of those below it, as they are now.
func (e *treeEditor) leaveBehind(p *treePlace) {
	e.leftovers = slices.Concat(e.leftovers, placesBelow(p.clone(), nil, p.artifact))
}

func (e *treeEditor) move(p *treePlace) {
	if to := e.pick(func(to *treePlace) bool {
		return takesObjects(to) && to.treeNode != p.owner.treeNode && !to.isWithin(p.treeNode)
	}); to != nil {
		p.detach()
		to.adopt(p.treeNode)
	}
}

// treeEdit is one kind of edit, and the places that it can be made at.
type treeEdit struct {
	name  string
	suits func(*treePlace) bool
	make  func(*treeEditor, *treePlace)
}

var (
	toggleSuspend   = treeEdit{"toggle suspend", isSubtree, func(_ *treeEditor, p *treePlace) { p.spec.suspend = !p.spec.suspend }}
	changeImmutable = treeEdit{
		"change an immutable field", func(p *treePlace) bool { return p.immutable }, func(_ *treeEditor, p *treePlace) { p.value++ },
	}
	removeCRD = treeEdit{
		"remove a CRD", func(p *treePlace) bool { return p.kind == kindCRD }, func(_ *treeEditor, p *treePlace) { p.detach() },
	}
)

var treeEdits = []treeEdit{
	{"add an object", takesObjects, func(e *treeEditor, p *treePlace) { p.adopt(e.drawConfigMap()) }},
	{"add a Kustomization", takesObjects, func(e *treeEditor, p *treePlace) {
		if p.pin != "" && e.oneIn(2) {
			e.addApp()
		} else {
			p.adopt(e.drawKustomization())
		}
	}},
	{"remove an object", isLeaf, func(_ *treeEditor, p *treePlace) { p.detach() }},
	{"remove a Kustomization", isSubtree, func(_ *treeEditor, p *treePlace) { p.detach() }},
	{"remove a Kustomization, and keep its directory", isSubtree, func(e *treeEditor, p *treePlace) {
		e.leaveBehind(p)
		p.detach()
	}},
	{"move an object", isLeaf, (*treeEditor).move},
	{"move a Kustomization", func(p *treePlace) bool { return isSubtree(p) && p.pin == "" }, (*treeEditor).move},
	{"rename a Kustomization", isSubtree, func(e *treeEditor, p *treePlace) { p.name = e.newName("k") }},
	{"rename a directory", isSubtree, func(e *treeEditor, p *treePlace) { p.spec.dir = e.newName("d") }},
	{"repoint to a new directory", isSubtree, func(e *treeEditor, p *treePlace) {
		e.leaveBehind(p)
		p.spec.dir = e.newName("d")
		p.children = append(p.children[:len(p.children)/2], e.drawConfigMap())
	}},
	{"repoint, and give the old directory to a new Kustomization", isSubtree, func(e *treeEditor, p *treePlace) {
		if p.pin == "" {
			other := e.drawKustomization()
			p.spec.dir, other.spec.dir = other.spec.dir, p.spec.dir
			p.children, other.children = other.children, p.children
			p.owner.adopt(other)
		}
	}},
	{"toggle prune", isSubtree, func(_ *treeEditor, p *treePlace) { p.spec.prune = !p.spec.prune }},
	{"toggle the prune annotation", func(p *treePlace) bool { return p.owner != nil && p.pin == "" },
		func(_ *treeEditor, p *treePlace) { p.spared = !p.spared }},
	{"change deletionPolicy", isSubtree, func(e *treeEditor, p *treePlace) { p.spec.deletionPolicy = e.drawPolicy() }},
	{"toggle force", isSubtree, func(_ *treeEditor, p *treePlace) { p.spec.force = !p.spec.force }},
	toggleSuspend,
	changeImmutable,
	{"change a generator's hash", func(p *treePlace) bool { return p.generated }, func(_ *treeEditor, p *treePlace) { p.value++ }},
}

// edit makes one edit at a random place, and says which. It returns "" if no place suits.
func (e *treeEditor) edit(edit treeEdit) string {
	p := e.pick(edit.suits)
	if p == nil {
		return ""
	}
	description := edit.name + ": " + p.name
	edit.make(e, p)
	return description
}

// treePush is two versions, of which one replaces the other.
type treePush struct{ before, after treeVersion }

// isRace reports whether the order in which controllers run can decide the fate of a "Kind/name". It looks only at
// the two trees, and never at what fluxpack says. A race for a Kustomization or a CRD is one for all that goes with it.
func (push treePush) isRace(id string) bool {
	if strings.HasPrefix(id, kindWidget+"/") {
		id = kindCRD + "/widgets"
	}
	return push.racesAbove(push.before.find(id), map[string]bool{})
}

// racesAbove looks for a race at a place and at its owners. It skips those that it has seen.
func (push treePush) racesAbove(p *treePlace, seen map[string]bool) bool {
	for ; p != nil && p.owner != nil && !seen[p.id()]; p = p.owner {
		seen[p.id()] = true
		if push.changesHands(p) || push.meetsOldSpec(p) || push.passesThrough(p, seen) {
			return true
		}
	}
	return false
}

// changesHands reports whether one owner may delete an object while another takes it over.
func (push treePush) changesHands(p *treePlace) bool {
	next := push.after.find(p.id())
	if next == nil || next.owner.name == p.owner.name {
		return false
	}
	deletes := func(o *treePlace) bool {
		return o != nil && (o.spec.prune || o.spec.deletionPolicy == "Delete" || o.spec.deletionPolicy == "WaitForTermination")
	}
	return (!p.spared || !next.spared) && (deletes(p.owner) || deletes(push.after.find(p.owner.id())))
}

// passesThrough reports whether an object moves to where a Kustomization may apply it, and then delete it.
func (push treePush) passesThrough(p *treePlace, seen map[string]bool) bool {
	next := push.after.find(p.id())
	if next == nil || next.owner.name == p.owner.name {
		return false
	}
	for owner := next.owner; ; owner = owner.owner {
		if reader := push.before.directories()[owner.directory()]; reader != nil && reader.name != owner.name {
			return true
		}
		if old := push.before.find(owner.id()); old != nil {
			return push.racesAbove(old, seen)
		}
	}
}

// meetsOldSpec reports whether an object changes in its directory while its owner is changed or removed. The owner may
// then see the new content before its parent gets to it.
func (push treePush) meetsOldSpec(p *treePlace) bool {
	next, content := push.after.find(p.owner.id()), push.after.directories()[p.owner.directory()]
	if content == nil || next != nil && next.spec == p.owner.spec && next.artifact == p.owner.artifact {
		return false
	}
	return !slices.ContainsFunc(content.children, func(n *treeNode) bool {
		return push.after.manifest(n, content) == push.before.manifest(p.treeNode, p.owner)
	})
}
