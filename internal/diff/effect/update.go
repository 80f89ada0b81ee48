package effect

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// update follows Flux as it applies each changed object over the one that the cluster holds.
func (s *simulation) update() {
	var changed []Effect
	for o := range s.Before.Objects() {
		heir := s.heir(o)
		if known := s.effects[keyIn(s.Before, o)]; heir == nil || !o.IsInInventory() || known != nil && known.Destroys() {
			continue
		}
		isOwn := heir.Owner == s.next[o.Owner] || !s.isShared(o, heir)
		if isOwn && !flux.ApplyIfNotPresent.On(heir.Node) && !yamldoc.Equal(o.Node, heir.Node) {
			changed = append(changed, Effect{Cause: Refused, Held: o, Next: heir})
		}
	}
	changed = append(changed, s.forcedInPassing()...)
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i := range changed {
		g.Go(func() error {
			s.judgeUpdate(&changed[i])
			return nil
		})
	}
	_ = g.Wait() // no task fails
	for _, e := range changed {
		switch {
		case e.Destroys():
			s.destroy(e, nil)
		case e.Kind != "":
			s.record(e)
		}
	}
}

// forcedInPassing returns the updates that an owner may force before it gets its last spec, or is deleted.
func (s *simulation) forcedInPassing() []Effect {
	var changed []Effect
	for _, owner := range s.Before.Owners {
		for o := range cluster.ObjectsOf(s.passingStages(owner)) {
			for _, held := range s.held[keyIn(s.Before, o)] {
				if isForced(held, o) && o.IsInInventory() && !flux.ApplyIfNotPresent.On(o.Node) && !yamldoc.Equal(held.Node, o.Node) {
					changed = append(changed, Effect{Cause: Refused, Held: held, Next: o})
				}
			}
		}
	}
	return changed
}

func isForced(held, next *cluster.Object) bool {
	return next.Rendered == nil && (next.Owner.Spec.Force || flux.ForceEnabled.On(next.Node) || flux.ForceEnabled.On(held.Node))
}

// judgeUpdate gives e a kind if the API server refuses the update. Under force, Flux takes any refusal for that of an
// immutable field, and deletes the object before it tries again.
func (s *simulation) judgeUpdate(e *Effect) {
	server := s.After.APIOf(e.Next).Servers[0]
	held, next := e.Held.AsRequest(e.Held.Sent()), e.Next.AsRequest(e.Next.Sent())
	forced := isForced(e.Held, e.Next)
	isInvalid := func(f apiserver.Fault) bool { return f.Cause == apiserver.Invalid }
	if forced && slices.ContainsFunc(server.Create(next), isInvalid) && !slices.ContainsFunc(server.Create(held), isInvalid) {
		e.Kind, e.Reason, e.Next = report.EffectDelete, "its new version is invalid, and under force Flux deletes it and cannot create it again", nil
		return
	}
	if e.Faults = server.Update(held, next); len(e.Faults) == 0 {
		return
	}
	e.Kind, e.Reason = report.EffectFail, cmp.Or(e.Faults[0].Path.String(), "it")+" cannot be changed"
	if forced {
		e.Kind, e.Reason = report.EffectRecreate, e.Reason+", so force replaces it"
	}
}
