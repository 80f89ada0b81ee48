package effect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// simulation is the state of one cluster's forecast.
type simulation struct {
	*Forecast
	// next maps each owner that the cluster holds to what it becomes, and previous the other way.
	next, previous map[*cluster.Owner]*cluster.Owner
	// held and wanted have the objects that are applied before and after, once for each owner.
	held, wanted map[key][]*cluster.Object
	// sources has the new content of each source that is not the artifact at the top.
	sources map[flux.Ref]*cluster.Artifact
	// generated has the new content of each ExternalArtifact that an owner reads.
	generated map[flux.Ref]*cluster.Generated
	// running has the owners that exist when all has settled.
	running map[flux.Ref]bool

	// These keep the results of stagesOf, childrenOf and versionsIn.
	stages   map[*cluster.Owner][]*cluster.Owner
	children map[*cluster.Owner]map[flux.Ref]*cluster.Owner
	applied  map[*cluster.Owner]map[key][]*cluster.Object

	effects   map[key]*Effect
	finalized map[*cluster.Owner]bool
	// dead has the new paths that nothing applies, since their own Kustomization is deleted.
	dead map[*cluster.Owner]bool
	// passed has the objects that passThrough has seen.
	passed map[*cluster.Object]bool
}

// key is an object's identity. A Kustomization with a kubeConfig applies its objects to another API server.
type key struct {
	kube.ID
	server string
}

func newSimulation(f *Forecast, roots map[*cluster.Owner]*cluster.Owner) *simulation {
	s := &simulation{
		Forecast: f, next: map[*cluster.Owner]*cluster.Owner{}, previous: map[*cluster.Owner]*cluster.Owner{},
		held: map[key][]*cluster.Object{}, wanted: map[key][]*cluster.Object{}, running: map[flux.Ref]bool{},
		sources: map[flux.Ref]*cluster.Artifact{}, stages: map[*cluster.Owner][]*cluster.Owner{},
		children: map[*cluster.Owner]map[flux.Ref]*cluster.Owner{}, applied: map[*cluster.Owner]map[key][]*cluster.Object{},
		generated: map[flux.Ref]*cluster.Generated{},
	}
	s.reset()
	for _, o := range f.Before.Owners {
		next := roots[o]
		if declared := f.After.Owner(o.ID); o.Parent != nil && declared != nil && declared.Object != nil && isReached(declared) {
			next = declared
		}
		if next != nil {
			s.next[o], s.previous[next] = next, o
		}
		index(s.held, f.Before, o)
	}
	for _, o := range f.After.Owners {
		if o.Artifact != nil && o.Release == nil {
			s.sources[o.Source()], s.generated[o.Source()] = o.Artifact, o.Generated
		}
		if isReached(o) {
			s.want(o)
		}
	}
	return s
}

// reset forgets all effects.
func (s *simulation) reset() {
	s.effects, s.finalized, s.dead = map[key]*Effect{}, map[*cluster.Owner]bool{}, map[*cluster.Owner]bool{}
	s.passed, s.ended = map[*cluster.Object]bool{}, map[*cluster.Owner]bool{}
	s.Ended, s.Spared, s.Deferred = nil, nil, nil
}

// want notes an owner that runs when all has settled.
func (s *simulation) want(o *cluster.Owner) {
	s.running[o.ID] = true
	index(s.wanted, s.After, o)
}

// index adds the objects that an owner applies.
func index(objects map[key][]*cluster.Object, c *cluster.Cluster, owner *cluster.Owner) {
	for _, o := range owner.Objects {
		if k := keyIn(c, o); o.IsInInventory() && o.Name != "" {
			objects[k] = append(objects[k], o)
		}
	}
}

func keyIn(c *cluster.Cluster, o *cluster.Object) key { return key{c.IDOf(o), o.Owner.Target()} }

func (s *simulation) reconcileAll() {
	// Only a pass tells which owners are left running, and what those apply changes the effects.
	for again := true; again; again = s.linger() {
		s.reset()
		s.reinstall()
		for _, o := range s.Before.Owners {
			s.reconcile(o)
		}
	}
}

func (s *simulation) finish() *Forecast {
	s.Held = len(s.held)
	for k := range s.held {
		if s.effects[k] == nil && (k.Group == flux.KustomizeGroup || k.Group == flux.SourceGroup) {
			s.Plumbing++
		}
	}
	s.Effects = slices.SortedFunc(maps.Values(s.effects), func(a, b *Effect) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.ID.String(), b.ID.String()), strings.Compare(a.ID.Group, b.ID.Group), strings.Compare(a.Reason, b.Reason))
	})
	for _, o := range s.Before.Owners {
		if !s.finalized[o] && o.Object != nil && s.After.Owner(o.ID) == nil && s.isSpared(o) {
			s.Spared = append(s.Spared, o)
		}
		if next := s.next[o]; next != nil && o.Object == nil && next.Dir != o.Dir {
			s.Relocated = append(s.Relocated, o)
		}
	}
	return s.Forecast
}

// isSpared reports whether o keeps running because a Kustomization above it is left with no owner on purpose.
func (s *simulation) isSpared(o *cluster.Owner) bool {
	if o.Root.Object != nil && s.next[o.Root] == nil {
		return false
	}
	for ; o != nil && o.Object != nil; o = o.Parent {
		if e := s.effects[keyIn(s.Before, o.Object)]; e != nil {
			return e.Kind == report.EffectOrphan
		}
	}
	return false
}

// record keeps an effect unless the object has one that is as bad. It reports whether it did.
func (s *simulation) record(e Effect) bool {
	k := keyIn(s.Before, e.Held)
	if known := s.effects[k]; s.held[k] == nil || known != nil && rank(known) <= rank(&e) {
		return false
	}
	e.ID = k.ID
	s.effects[k] = &e
	return true
}

// heir returns the object that Flux applies in the place of one that the cluster holds, or nil.
// It prefers that of the same owner.
func (s *simulation) heir(o *cluster.Object) *cluster.Object {
	var heir *cluster.Object
	for _, candidate := range s.wanted[keyIn(s.Before, o)] {
		if !candidate.Owner.Spec.Suspend && !s.dead[candidate.Owner.Root] && (heir == nil || candidate.Owner == s.next[o.Owner]) {
			heir = candidate
		}
	}
	return heir
}

// isShared reports whether the owner of an heir applies the object already.
func (s *simulation) isShared(o, heir *cluster.Object) bool {
	return slices.ContainsFunc(s.held[keyIn(s.Before, o)], func(other *cluster.Object) bool {
		return other.Owner != o.Owner && other.Owner == s.previous[heir.Owner]
	})
}
