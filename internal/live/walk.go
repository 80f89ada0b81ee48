package live

import (
	"maps"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// node is an object that a goal depends on.
type node struct {
	ref flux.Ref
	// object is nil if it does not exist, or is out of sight.
	object *object
	state
	// input is the revision that it should hold or apply, if that is known.
	input string
	// aside says that it is followed only for a goal with the role Above.
	aside bool
}

// walk finds the objects below the goals in one snapshot.
type walk struct {
	*snapshot
	goals     []*Goal
	readers   map[*Goal][]*object
	targets   map[flux.Ref]target
	consumers map[flux.Ref][]flux.Ref

	nodes map[flux.Ref]*node
	// below has the nodes of each goal, from the top down.
	below map[*Goal][]*node
	// unread has what is needed, and in a collection that has not been asked for.
	unread []flux.Ref
}

func newWalk(s *snapshot, goals []*Goal) *walk {
	w := &walk{
		snapshot: s, goals: goals, readers: map[*Goal][]*object{}, targets: map[flux.Ref]target{}, consumers: map[flux.Ref][]flux.Ref{},
		nodes: map[flux.Ref]*node{}, below: map[*Goal][]*node{},
	}
	var sources []*object
	for _, ref := range slices.SortedFunc(maps.Keys(s.objects), compareRefs) {
		switch o := s.objects[ref]; {
		case o.deleting():
		case o.Kind == flux.KindOCIRepository:
			sources = append(sources, o)
		default:
			w.consumers[o.source()] = append(w.consumers[o.source()], ref)
		}
	}
	hasRoot := false
	matches := map[*Goal][]*object{}
	for _, g := range goals {
		w.readers[g] = g.readers(sources)
		for _, o := range w.readers[g] {
			if v, ok := g.versionFor(o.Spec.OCIRepository); ok {
				w.targets[o.ref()], matches[g] = target{g, v}, append(matches[g], o)
				hasRoot = hasRoot || !g.Pinned && g.Role != Above
			}
		}
	}
	for _, g := range goals {
		var tops []flux.Ref
		for _, o := range matches[g] {
			// The root of another environment may pin the same digest, so a root leads to its own pins.
			ofSomeRoot := g.Pinned && hasRoot && g.Role == Selected && o.Spec.Ref.Digest != ""
			if g.Role != Below && !ofSomeRoot {
				tops = append(tops, o.ref())
			}
		}
		w.follow(g, tops)
	}
	w.followPinned()
	w.applyRoles()
	return w
}

// applyRoles corrects the states that depend on why an object was followed.
func (w *walk) applyRoles() {
	wanted := map[*node]bool{}
	for _, g := range w.goals {
		for _, n := range w.below[g] {
			wanted[n] = wanted[n] || g.Role != Above
			// If the user asked for this artifact, a suspended source that lacks it is an error, even one that ships suspended.
			askedFor := w.targets[n.ref].goal == g && (g.Role == Named || g.Role == Selected && !g.Pinned)
			if askedFor && n.phase == report.PhaseSuspended && !n.applied {
				n.state = blockedBySuspension
			}
		}
	}
	// The health checks of a root that is only above would wait for all its other pins.
	for n, isWanted := range wanted {
		n.aside = !isWanted
		if n.aside && n.applied && (n.phase == report.PhasePending || n.phase == report.PhaseFailed) {
			n.state = state{phase: report.PhaseReady, applied: true, message: "it is applied, and its health checks were not waited for"}
		}
	}
}

// followPinned gives each goal that was reached only through another its own part of the nodes.
func (w *walk) followPinned() {
	for _, g := range w.goals {
		if len(w.below[g]) > 0 || !g.Pinned || g.Role == Named {
			continue
		}
		var tops []flux.Ref
		for _, o := range w.readers[g] {
			if w.nodes[o.ref()] != nil {
				tops = append(tops, o.ref())
			}
		}
		w.follow(g, tops)
	}
}

// follow goes down from sources to what reads them, and from there to what that applies.
func (w *walk) follow(g *Goal, tops []flux.Ref) {
	listed, entered := map[flux.Ref]bool{}, map[flux.Ref]bool{}
	add := func(n *node) {
		if !listed[n.ref] {
			listed[n.ref], w.below[g] = true, append(w.below[g], n)
		}
	}
	var enter func(ref flux.Ref, since time.Time)
	enter = func(ref flux.Ref, since time.Time) {
		if entered[ref] {
			return
		}
		entered[ref] = true
		n := w.node(ref, since)
		if source := w.sourceOf(n); source != nil {
			add(source)
		}
		add(n)
		if !n.applied {
			return
		}
		next := w.consumers[ref]
		if ref.Kind == flux.KindOCIRepository {
			since = n.object.Status.Artifact.LastUpdateTime
			// If Kustomizations may not be listed there, a stand-in for all of them gets that reported.
			if all := (flux.Ref{Kind: flux.KindKustomization, Namespace: ref.Namespace, Name: "*"}); w.sight(all) == denied {
				next = append(slices.Clip(next), all)
			}
		} else if g.Role != Above {
			next = n.object.children()
		}
		for _, child := range next {
			enter(child, since)
		}
	}
	for _, top := range tops {
		enter(top, time.Time{})
	}
}

// sourceOf returns the node of the source that n reads, or nil if there is none in sight.
func (w *walk) sourceOf(n *node) *node {
	if n.object == nil || n.object.Spec.Suspend {
		return nil
	}
	ref := n.object.source()
	if _, followed := resources[ref.Kind]; !followed {
		return nil
	}
	if sight := w.sight(ref); sight == denied || sight == excluded {
		return nil
	}
	// The status can name the HelmChart of an earlier spec.
	if ref.Kind == flux.KindHelmChart && n.object.Spec.ChartRef.Name == "" && n.object.condition("Ready").Reason != "SourceNotReady" {
		return nil
	}
	return w.node(ref, time.Time{})
}

func (w *walk) node(ref flux.Ref, since time.Time) *node {
	if w.nodes[ref] != nil {
		return w.nodes[ref]
	}
	n := &node{ref: ref, object: w.objects[ref]}
	w.nodes[ref] = n
	switch sight := w.sight(ref); {
	case sight == denied:
		n.state = state{phase: report.PhaseDenied, message: "the cluster denies reading it"}
	case sight == excluded:
		n.state = state{phase: report.PhaseSkipped, message: "it is outside the given namespaces"}
	case sight == unread:
		n.state, w.unread = pending("it has not been read yet"), append(w.unread, ref)
	case n.object == nil:
		n.state = pending("it does not exist")
	case n.object.deleting():
		n.state = pending("it is being deleted")
	case ref.Kind == flux.KindKustomization || ref.Kind == flux.KindHelmRelease:
		w.judgeOwner(n, since)
	default:
		n.input = n.object.Spec.Ref.Digest
		if t, ok := w.targets[ref]; ok {
			n.input = t.Digest
		}
		n.state = sourceState(n.object, n.input)
	}
	return n
}

func (w *walk) judgeOwner(n *node, since time.Time) {
	if source := w.sourceOf(n); source != nil && !source.applied {
		n.state = pending("it waits for %s", source.ref)
		if source.phase == report.PhaseSuspended {
			n.state = state{phase: report.PhaseSuspended, message: "its source is suspended"}
		}
		return
	}
	source := w.objects[n.object.source()]
	if source != nil {
		n.input = source.Status.Artifact.Revision
	}
	if n.ref.Kind == flux.KindKustomization {
		n.state = kustomizationState(n.object, n.input)
		return
	}
	digest := ""
	if source != nil && source.Kind == flux.KindOCIRepository {
		_, digest = flux.SplitRevision(n.input)
	}
	n.state = releaseState(n.object, digest, since)
}

// awaitedOwner returns a Kustomization above n that has yet to apply its revision, and so may still change or delete n.
func (w *walk) awaitedOwner(n *node) (flux.Ref, bool) {
	seen := map[flux.Ref]bool{n.ref: true}
	for o := w.objects[n.object.owner()]; o != nil && !seen[o.ref()]; o = w.objects[o.owner()] {
		seen[o.ref()] = true
		if o.source() == n.ref {
			continue // It waits for n, as where a cluster's root applies its own source.
		}
		for _, above := range []*node{w.nodes[o.ref()], w.nodes[o.source()]} {
			if above != nil && !above.applied && above.phase != report.PhaseSuspended {
				return o.ref(), true
			}
		}
	}
	return flux.Ref{}, false
}

func (w *walk) sorted() []*node {
	return slices.SortedFunc(maps.Values(w.nodes), func(a, b *node) int { return compareRefs(a.ref, b.ref) })
}
