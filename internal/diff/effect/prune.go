package effect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/report"
)

// removal is one way in which objects leave an owner.
type removal struct {
	// by is the owner whose reconciliation starts it.
	by     *cluster.Owner
	cause  Cause
	reason string
}

// reconcile follows an owner as it applies the new version, and prunes what that lacks.
func (s *simulation) reconcile(o *cluster.Owner) {
	next, passing := s.next[o], s.passingStages(o)
	switch {
	case next != nil || o.Parent != nil || len(passing) > 0:
	case o.Object != nil:
		s.orphanAll(o, fmt.Sprintf("the path of %s is gone, so Flux fails and changes nothing", o.Title()))
		return
	case !s.After.Artifact.Content.Files.IsDir(o.Dir):
		// Its Kustomization is in no artifact. Flux fails on it until someone deletes that too.
		s.finalize(o, removal{o, Removed, o.Title() + " is gone"}, false)
		return
	}
	leaves := removal{o, Removed, "it leaves " + o.Title()}
	if next != nil {
		s.reach(o, next, leaves)
	}
	for _, stage := range passing {
		r := leaves
		if next != nil {
			r = removal{o, Raced, o.Title() + " may prune it under its old spec, before it gets the new one"}
		}
		if next != nil && stage.Generated != nil && next.Generated != nil && stage.Generated != next.Generated {
			r.reason = o.Title() + " may prune it while its ArtifactGenerator runs the old copies on the new content"
		}
		s.reach(o, stage, r)
	}
}

// reach follows an owner into one of its stages, from its old state or from any other stage.
func (s *simulation) reach(o, stage *cluster.Owner, r removal) {
	staying := s.inventoryOf(stage)
	earlier := slices.DeleteFunc(s.passingStages(o), func(other *cluster.Owner) bool { return other == stage })
	for _, object := range o.Objects {
		switch leaves := staying.lacks(object); {
		case leaves && stage.Spec.Suspend:
			if stage.Spec.Prune && s.heir(object) == nil && !skipsPrune(object) {
				s.Deferred = append(s.Deferred, object)
			}
		case leaves && stage.Spec.Prune:
			s.prune(object, r, earlier)
		case leaves:
			s.orphan(object, fmt.Sprintf("it leaves %s, which does not prune", o.Title()))
		case stage.State == cluster.UnknownSource:
			s.orphan(object, fmt.Sprintf("%s now reads %s, which is not in sight; Flux keeps it while that source is missing", o.Title(), stage.Source()))
		}
	}
	if applies(stage) && stage.Spec.Prune {
		for object := range cluster.ObjectsOf(earlier) {
			if staying.lacks(object) {
				s.passThrough(o, object)
			}
		}
	}
}

// passThrough follows an object that an owner takes over in one stage, and deletes afterwards. It has no effect on one
// that the owner held before.
func (s *simulation) passThrough(by *cluster.Owner, o *cluster.Object) {
	held := s.held[keyIn(s.Before, o)]
	if s.passed[o] || skipsPrune(o) || !o.IsInInventory() || slices.ContainsFunc(held, func(h *cluster.Object) bool { return h.Owner == by }) {
		return
	}
	s.passed[o] = true
	if len(held) > 0 {
		e := Effect{Kind: report.EffectDelete, Cause: Raced, Reason: by.Title() + " may take it over from the new content, and then delete it", Held: held[0]}
		if e.Next = s.heir(held[0]); e.Next != nil {
			e.Kind = report.EffectRecreate
		}
		s.destroy(e, nil)
	}
	if child := s.childrenOf(o.Owner)[refOf(o)]; child != nil && child.KeepsObjects() == "" {
		for _, object := range child.Objects {
			s.passThrough(by, object)
		}
	}
}

func skipsPrune(o *cluster.Object) bool { return o.Sparing().On(o.Node) }

// inventory is the objects that one owner applies. The zero inventory is not known, and lacks nothing.
type inventory struct {
	before *cluster.Cluster
	ids    map[kube.ID]bool
	// anywhere has the same without namespaces, and is nil unless the owner may have any targetNamespace.
	anywhere map[kube.ID]bool
}

func (s *simulation) inventoryOf(o *cluster.Owner) inventory {
	if o == nil || o.State != cluster.Built {
		return inventory{}
	}
	in := inventory{before: s.Before, ids: map[kube.ID]bool{}}
	if o.Unspecified {
		in.anywhere = map[kube.ID]bool{}
	}
	for _, object := range o.Objects {
		// Only one of the versions may have the CRD that tells whether the namespace counts.
		in.ids[s.Before.IDOf(object)], in.ids[s.After.IDOf(object)] = true, true
		if o.Unspecified {
			in.anywhere[withoutNamespace(object.ID())] = true
		}
	}
	return in
}

func (in inventory) lacks(o *cluster.Object) bool {
	if in.ids == nil || !o.IsInInventory() {
		return false
	}
	id := in.before.IDOf(o)
	isAnywhere := in.anywhere != nil && (in.ids[withoutNamespace(id)] || id.Namespace == "" && in.anywhere[id])
	return !in.ids[id] && !isAnywhere
}

func withoutNamespace(id kube.ID) kube.ID {
	id.Namespace = ""
	return id
}

// prune follows Flux as it deletes an object of an inventory. It spares one that another owner has labelled by then.
// earlier has the stages in which the object's owner may have applied it again.
func (s *simulation) prune(o *cluster.Object, r removal, earlier []*cluster.Owner) {
	versions := s.versionsIn(earlier, o)
	if skipsPrune(o) && !slices.ContainsFunc(versions, func(v *cluster.Object) bool { return !skipsPrune(v) }) {
		s.orphan(o, r.reason+", and it has "+o.Sparing().Key+": "+o.Sparing().Value)
		return
	}
	if (r.cause == Reinstalled || r.by == o.Owner) && s.isSoughtElsewhere(o) {
		s.orphan(o, o.Owner.Title()+" gets another namespace, and Flux looks there for what it uninstalls")
		return
	}
	heir := s.heir(o)
	e := Effect{Kind: report.EffectRecreate, Cause: r.cause, Reason: r.reason, Held: o, Next: heir}
	switch {
	case heir == nil && s.isRehashed(o):
		e.Kind, e.Cause, e.Reason = report.EffectDelete, Rehashed, "a generated object with another hash takes its place"
	case heir == nil:
		e.Kind = report.EffectDelete
	case heir.Owner == s.next[o.Owner]:
	case s.isShared(o, heir):
		e.Kind, e.Reason = report.EffectDelete, fmt.Sprintf("%s, which deletes it though %s applies it too", r.reason, heir.Owner.Title())
	case len(versions) == 0 && s.appliesFirst(heir.Owner, r.by):
		return
	default:
		e.Cause, e.Reason = s.handover(o.Owner, heir.Owner)
	}
	s.destroy(e, r.by)
}

// handover says why objects get another owner.
func (s *simulation) handover(from, to *cluster.Owner) (Cause, string) {
	switch next := s.next[from]; {
	case next == nil && s.previous[to] == nil:
		return Renamed, fmt.Sprintf("%s is renamed to %s", from.Title(), to.Title())
	case next != nil && next.Dir != from.Dir && to.Dir == from.Dir && from.Object != nil:
		return Repointed, fmt.Sprintf("%s is pointed at %q, while %q stays as %s", from.Title(), next.Dir, from.Dir, to.Title())
	}
	return Moved, fmt.Sprintf("it is moved from %s to %s, and is deleted if the old owner runs first", from.Title(), to.Title())
}

// appliesFirst reports whether an owner is sure to have applied the new version when pruner starts to delete. An owner
// applies before it prunes, and waits for a dependency with the same source to reach its own revision.
func (s *simulation) appliesFirst(o, pruner *cluster.Owner) bool {
	next := s.next[pruner]
	return next == o || next != nil && o.Source() == next.Source() &&
		slices.Contains(s.After.Dependencies(next), o) && s.previous[o] != nil && slices.Contains(s.Before.Dependencies(pruner), s.previous[o])
}

// isRehashed reports whether the owner of a generated object has one that differs in name only by the hash.
func (s *simulation) isRehashed(o *cluster.Object) bool {
	next := s.next[o.Owner]
	return next != nil && o.BaseName() != o.Name && slices.ContainsFunc(next.Objects, func(other *cluster.Object) bool {
		return other.Kind == o.Kind && other.Namespace == o.Namespace && other.BaseName() == o.BaseName()
	})
}

// destroy records that an object is deleted, and follows all that goes with it.
func (s *simulation) destroy(e Effect, by *cluster.Owner) {
	isNamespace := e.Held.Is("", "Namespace")
	if isNamespace && slices.Contains([]string{"default", "kube-system", "kube-public"}, e.Held.Name) {
		s.orphan(e.Held, e.Reason+", but the API server never deletes this namespace")
		return
	}
	if !s.record(e) {
		return
	}
	if owner := s.Before.OwnerMadeBy(e.Held); owner != nil {
		reason := owner.Title() + " is deleted"
		if e.Cause == Reinstalled {
			reason = owner.Title() + " is uninstalled, as " + strings.TrimPrefix(e.Reason, reinstalledAs)
		} else if e.Next != nil {
			reason += " and created again: " + strings.Replace(e.Reason, "it ", "that ", 1)
		}
		s.finalize(owner, removal{by, e.Cause, reason}, e.Next != nil)
	}
	for _, inside := range s.Before.Inside(e.Held) {
		contained := Effect{Kind: report.EffectDelete, Cause: Contained, Reason: "it goes with " + e.Held.String(), Held: inside}
		if heir := s.heir(inside); heir != nil && e.Next != nil {
			contained.Kind, contained.Next = report.EffectRecreate, heir
		}
		s.destroy(contained, nil)
	}
}

// finalize follows Flux as it lets go of a deleted owner. comesBack says that the owner is created again.
func (s *simulation) finalize(o *cluster.Owner, r removal, comesBack bool) {
	if !comesBack && o == o.Root && s.next[o] != nil && s.next[o].Object == nil {
		s.dead[s.next[o]] = true
	}
	isFirst := !s.finalized[o]
	s.finalized[o] = true
	deletes := func(stage *cluster.Owner) bool { return stage.KeepsObjects() == "" }
	if why := o.KeepsObjects(); why != "" && !slices.ContainsFunc(s.stagesOf(o), deletes) {
		if isFirst && !comesBack {
			s.Spared = append(s.Spared, o)
		}
		s.orphanAll(o, r.reason+", and "+why)
		return
	}
	if !comesBack && !s.Ends(o) {
		s.Ended, s.ended[o] = append(s.Ended, o), true
	}
	stages := s.activeStages(o)
	for _, object := range o.Objects {
		if object.IsInInventory() {
			s.prune(object, r, stages)
		}
	}
	for object := range cluster.ObjectsOf(stages) {
		s.passThrough(o, object)
	}
}

func (s *simulation) orphanAll(o *cluster.Owner, reason string) {
	for _, object := range o.Objects {
		s.orphan(object, reason)
	}
}

// orphan records that an object stays with no owner, unless another owner applies it.
func (s *simulation) orphan(o *cluster.Object, reason string) {
	if s.heir(o) == nil {
		s.record(Effect{Kind: report.EffectOrphan, Reason: reason, Held: o})
	}
}
