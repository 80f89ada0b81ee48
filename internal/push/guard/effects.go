package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// protectedKinds is the default of check.protect.
var protectedKinds = []string{"Namespace", "CustomResourceDefinition", "PersistentVolume", "PersistentVolumeClaim", "StatefulSet"}

// judgeEffects reports the effects that matter one by one, each under the first guard that it meets.
func (j *clusterJudge) judgeEffects() {
	j.guard("would make Flux delete part of itself", true, j.isPartOfFlux)
	j.guard("would lose what its objects still need", true, j.isStillNeeded)
	j.guard("would have a path's objects deleted and created again", true, func(e *effect.Effect) bool { return e.Cause == effect.Repointed })
	j.guard("would lose protected objects", j.Config.Defaults.ProtectRefuses,
		func(e *effect.Effect) bool { return !j.Named[e.ID] && j.isProtected(e) })
	j.warnOfRaces()
	j.warnOfDeferred()
	j.reportImmutable()
}

// guard makes one finding of the deletions that match and have no leave.
func (j *clusterJudge) guard(predicate string, refuses bool, matches func(*effect.Effect) bool) {
	effects := j.take(matches)
	if len(effects) == 0 {
		return
	}
	f := report.Warningf(report.RuleDelete, report.Place{}, "%s %s: %s", j.subject, predicate, j.describe(effects))
	if i := slices.IndexFunc(effects, isByRename); i >= 0 {
		f.Remedy = avoidRename(effects[i])
	}
	ids := make([]kube.ID, len(effects))
	for i, e := range effects {
		ids[i] = e.ID
	}
	if refuses {
		j.add(j.refuse(f, ids))
	} else {
		j.add(j.advise(f, ids))
	}
	j.verdict.Named = append(j.verdict.Named, ids...)
}

// take returns the deletions that match, that have no leave and that no finding has named.
func (j *clusterJudge) take(matches func(*effect.Effect) bool) []*effect.Effect {
	var effects []*effect.Effect
	for _, e := range j.Effects {
		if e.Destroys() && !j.named[e] && matches(e) && !j.hasLeave(e.ID, e.Held.Owner.Artifact) {
			j.named[e], effects = true, append(effects, e)
		}
	}
	return effects
}

// describe names objects by what happens to them, as in "A, B (deleted: reason); C (recreated: reason)".
func (j *clusterJudge) describe(effects []*effect.Effect) string {
	var reasons []string
	names := map[string][]string{}
	for _, e := range effects {
		reason := "deleted: " + e.Reason
		if e.Kind == report.EffectRecreate {
			reason = "recreated: " + e.Reason
		} else if inside := j.After.Inside(e.Held); len(inside) > 0 {
			reason += fmt.Sprintf(", while %s still ships", inside[0])
		}
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], e.ID.String())
	}
	var parts []string
	for _, reason := range reasons[:min(len(reasons), mostNames)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", report.FirstOf(names[reason], mostNames), reason))
	}
	if len(reasons) > mostNames {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, "; ")
}

// isPartOfFlux holds for a Kustomization that applies itself, the source that it goes on reading, a controller and a CRD.
func (j *clusterJudge) isPartOfFlux(e *effect.Effect) bool {
	o := e.Held
	if owner := j.Before.OwnerMadeBy(o); owner != nil {
		return owner.AppliesItself()
	}
	if kind, isCRD := o.Defines(); isCRD {
		return strings.HasSuffix(kind.Group, ".fluxcd.io")
	}
	next := j.After.Owner(o.Owner.ID)
	return o.Is("apps", "Deployment") && yamldoc.Scalar(o.Node, "metadata", "labels", "app.kubernetes.io/part-of") == "flux" ||
		o.Is(flux.OperatorGroup, flux.KindFluxInstance) ||
		flux.RefTo(o.Header) == o.Owner.Source() && o.Owner.AppliesItself() && (next == nil || next.Source() == o.Owner.Source())
}

// isStillNeeded holds for a Namespace or a CRD that goes, while objects in it still ship.
func (j *clusterJudge) isStillNeeded(e *effect.Effect) bool {
	return e.Kind == report.EffectDelete && len(j.After.Inside(e.Held)) > 0
}

func (j *clusterJudge) isProtected(e *effect.Effect) bool {
	protects := func(c config.Check) bool {
		return e.Cause != effect.Rehashed && slices.ContainsFunc(c.Protect, func(kind string) bool { return strings.EqualFold(kind, e.ID.Kind) })
	}
	if holder := j.configOf(e).Check; holder.Has("protect") || j.Config.Check.Has("protect") {
		return protects(holder) || protects(j.Config.Check)
	}
	return slices.Contains(protectedKinds, e.ID.Kind) || isByRename(e) && e.Held.IsWorkload()
}

// configOf returns that of the artifact which holds an object.
func (j *clusterJudge) configOf(e *effect.Effect) config.Artifact {
	return e.Held.Owner.Artifact.Config
}

func isByRename(e *effect.Effect) bool {
	return e.Kind == report.EffectRecreate && (e.Cause == effect.Renamed || e.Cause == effect.Repointed || e.Cause == effect.Reinstalled)
}

// warnOfRaces names the objects that survive only if Flux happens to work in the right order.
func (j *clusterJudge) warnOfRaces() {
	raced := j.take(func(e *effect.Effect) bool {
		return e.Next != nil && !j.Named[e.ID] &&
			(e.Cause == effect.Moved || e.Cause == effect.Raced || e.Kind == report.EffectDelete && e.Cause == effect.Removed)
	})
	if len(raced) == 0 {
		return
	}
	for _, e := range raced {
		j.verdict.Named = append(j.verdict.Named, e.ID)
	}
	j.add(report.Warningf(report.RuleDelete, raced[0].Next.Place(), "%s may lose objects for a while: %s", j.subject, j.describe(raced)).
		Fix("to be safe, first push them with the annotation %s: %s", raced[0].Held.Sparing().Key, raced[0].Held.Sparing().Value))
}

func (j *clusterJudge) warnOfDeferred() {
	var names []string
	for _, o := range j.Deferred {
		names = append(names, j.Before.IDOf(o).String())
	}
	if len(names) > 0 {
		j.add(report.Warningf(report.RuleDelete, report.Place{}, "%s loses objects that Flux deletes once %s is resumed: %s",
			j.subject, j.Deferred[0].Owner.Title(), report.FirstOf(names, mostNames)).
			Fix("no guard sees that, so look at them before you resume it"))
	}
}
