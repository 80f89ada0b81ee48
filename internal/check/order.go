package check

import (
	"cmp"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// phase is how far an owner has come.
type phase int

const (
	// started means that it has been built, and has applied its Namespaces and CRDs, which go first.
	started phase = iota
	applied
	ready
)

// step is a phase of a Kustomization. With a release, it is the readiness of that HelmRelease, which owner applies.
type step struct {
	site    *site
	owner   *cluster.Owner
	release *cluster.Object
	phase   phase
}

func (s step) String() string {
	if s.release != nil {
		return describe(flux.RefTo(s.release.Header))
	}
	return describe(s.owner.ID)
}

// need says that one step waits for another.
type need struct {
	from, to step
	// because is nil where to is an earlier phase of the same owner, or is that of the owner that applies it.
	because *reference
	// isLasting says that it holds at every revision. Any other is met for good once the cluster has the object.
	isLasting bool
}

// order is the graph of what waits for what.
type order struct {
	steps []step
	needs map[step][]need
}

func newOrder(in *inventory, references []reference) *order {
	g := &order{needs: map[step][]need{}}
	for _, s := range in.sites {
		for _, o := range s.owners {
			at := func(p phase) step { return step{site: s, owner: o, phase: p} }
			g.add(need{from: at(applied), to: at(started), isLasting: true})
			g.add(need{from: at(ready), to: at(applied), isLasting: true})
			if o.Release != nil {
				g.add(need{from: at(started), to: step{site: s, owner: o.Parent, release: o.Object}, isLasting: true})
			} else if o.Parent != nil {
				g.add(need{from: at(started), to: step{site: s, owner: o.Parent, phase: applied}})
			}
			for _, object := range o.Objects {
				if flux.IsHelmRelease(object.Header) {
					g.add(need{from: step{site: s, owner: o, release: object}, to: at(applied)})
				}
			}
		}
	}
	for i := range references {
		r := &references[i]
		if r.optional || r.object != nil && !flux.IsHelmRelease(r.object.Header) && r.role == roleSource {
			continue
		}
		if from, ok := in.sole(*r); ok {
			to, isLasting := r.awaits(from)
			// Flux does not wait for itself under a health check.
			if !r.isHealthCheck() || to != r.step() {
				g.add(need{from: r.step(), to: to, because: r, isLasting: isLasting})
			}
		}
	}
	return g
}

func (g *order) add(n need) {
	if g.needs[n.from] == nil {
		g.steps = append(g.steps, n.from)
	}
	g.needs[n.from] = append(g.needs[n.from], n)
}

// step returns the one that cannot be taken without what the reference names.
func (r reference) step() step {
	s := step{site: r.site, owner: r.owner}
	switch {
	case r.object != nil && flux.IsHelmRelease(r.object.Header) && r.field[0].Key == "spec":
		s.release = r.object
	case r.object != nil:
		s.phase = applied
	case r.isHealthCheck():
		s.phase = ready
	}
	return s
}

// awaits returns the step of a supply that the reference waits for.
func (r reference) awaits(from supply) (to step, isLasting bool) {
	// A Kustomization may say by an expression of its own what counts as healthy.
	isRedefined := r.isHealthCheck() && slices.ContainsFunc(r.owner.Spec.HealthCheckExprs, func(e flux.HealthCheckExpr) bool { return e.Kind == r.to.Kind })
	to = step{site: from.site, owner: from.owner, phase: applied}
	switch {
	case from.itself != nil && !isRedefined:
		return step{site: from.site, owner: from.itself, phase: ready}, true
	case isRedefined:
	case flux.IsHelmRelease(from.object.Header):
		return step{site: from.site, owner: from.owner, release: from.object}, r.to.Kind == flux.KindHelmRelease
	case r.role == roleNamespace, r.role == roleDefinition:
		to.phase = started
	}
	return to, false
}

// sole returns the one supply that can meet a reference, unless the cluster has the object without any owner.
func (in *inventory) sole(r reference) (supply, bool) {
	found := in.find(r.site, r.target, r.to)
	if len(found) > 1 && (r.to.Kind == flux.KindKustomization || r.to.Kind == flux.KindHelmRelease) {
		// Where the paths for staging and for production each have one, that of the reference's own path is meant.
		found = slices.DeleteFunc(slices.Clone(found), func(from supply) bool {
			o := cmp.Or(from.itself, from.owner)
			return o == nil || o.Root != r.owner.Root
		})
	}
	if len(found) != 1 || cmp.Or(found[0].itself, found[0].owner) == nil {
		return supply{}, false
	}
	return found[0], true
}

// after returns the steps that wait for any of some steps, and those themselves.
func (g *order) after(first []step) map[step]bool {
	waiting := map[step][]step{}
	for _, s := range g.steps {
		for _, n := range g.needs[s] {
			waiting[n.to] = append(waiting[n.to], s)
		}
	}
	reached := map[step]bool{}
	for queue := slices.Clone(first); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !reached[s] {
			reached[s], queue = true, append(queue, waiting[s]...)
		}
	}
	return reached
}

// knots returns the strongly connected components of the graph of the needs that count, by Tarjan's algorithm.
// Every cycle lies within one.
func (g *order) knots(counts func(need) bool) [][]step {
	var knots [][]step
	var stack []step
	index, done := map[step]int{}, map[step]bool{}
	var visit func(s step) (lowest int)
	visit = func(s step) int {
		index[s] = len(index) + 1
		lowest, depth := index[s], len(stack)
		stack = append(stack, s)
		for _, n := range g.needs[s] {
			switch {
			case !counts(n) || done[n.to]:
			case index[n.to] == 0:
				lowest = min(lowest, visit(n.to))
			default:
				lowest = min(lowest, index[n.to])
			}
		}
		if lowest == index[s] {
			knots = append(knots, slices.Clone(stack[depth:]))
			for _, member := range stack[depth:] {
				done[member] = true
			}
			stack = stack[:depth]
		}
		return lowest
	}
	for _, s := range g.steps {
		if index[s] == 0 {
			visit(s)
		}
	}
	return knots
}

// cycle returns the shortest one that starts with a need. There must be one among the needs that count.
func (g *order) cycle(first need, counts func(need) bool) []need {
	reachedBy := map[step]need{first.to: first}
	for queue := []step{first.to}; len(queue) > 0; queue = queue[1:] {
		for _, n := range g.needs[queue[0]] {
			if _, isReached := reachedBy[n.to]; !isReached && counts(n) {
				reachedBy[n.to], queue = n, append(queue, n.to)
			}
		}
	}
	var cycle []need
	for at := first.from; at != first.to; at = reachedBy[at].from {
		cycle = append(cycle, reachedBy[at])
	}
	cycle = append(cycle, first)
	slices.Reverse(cycle)
	return cycle
}
