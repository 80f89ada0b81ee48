package effect

import (
	"reflect"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// stagesOf returns what an owner may be on the new content, for a while or for good. A source wakes all its readers at
// once, so an owner may run with its old spec, or with one that any stage of its parent gives it. A release has
// none: it reads no artifact, so it changes only when its spec does.
func (s *simulation) stagesOf(o *cluster.Owner) []*cluster.Owner {
	if stages, known := s.stages[o]; known || o.Release != nil {
		return stages
	}
	candidates := []*cluster.Owner{s.withOldSpec(o)}
	if o.Parent == nil {
		candidates = append(candidates, s.next[o])
	} else {
		for _, parent := range s.stagesOf(o.Parent) {
			candidates = append(candidates, s.childrenOf(parent)[o.ID])
		}
	}
	candidates = append(candidates, s.withOtherGenerator(o, candidates)...)
	var stages []*cluster.Owner
	for _, stage := range candidates {
		if stage != nil && !slices.Contains(stages, stage) {
			stages = append(stages, stage)
		}
	}
	s.stages[o] = stages
	return stages
}

// withOtherGenerator returns more stages for an owner whose ArtifactGenerator changes. The generator is woken by the
// source too, so it may first run its old copies on the new content, and each spec of the owner may meet either result.
func (s *simulation) withOtherGenerator(o *cluster.Owner, stages []*cluster.Owner) []*cluster.Owner {
	if o.Generated == nil || s.contentFor(o) == nil {
		return nil
	}
	var more []*cluster.Owner
	for _, g := range []*cluster.Generated{o.Generated.On(s.contentFor(o)), s.generated[o.Source()]} {
		for _, stage := range stages {
			if g != nil && stage != nil && stage.Source() == o.Source() && stage.Generated != nil && stage.Generated != g {
				more = append(more, s.stageOn(stage, g.Home, g))
			}
		}
	}
	return more
}

// passingStages returns the stages in which an owner applies something, other than the one that it ends up in.
func (s *simulation) passingStages(o *cluster.Owner) []*cluster.Owner {
	return slices.DeleteFunc(s.activeStages(o), func(stage *cluster.Owner) bool { return stage == s.next[o] })
}

// activeStages returns the stages in which an owner applies something.
func (s *simulation) activeStages(o *cluster.Owner) []*cluster.Owner {
	return slices.DeleteFunc(slices.Clone(s.stagesOf(o)), func(stage *cluster.Owner) bool { return !applies(stage) })
}

func applies(o *cluster.Owner) bool { return o.State == cluster.Built && !o.Spec.Suspend }

// withOldSpec returns an owner as it is with the new content and its old spec. It returns nil if nothing wakes it.
func (s *simulation) withOldSpec(o *cluster.Owner) *cluster.Owner {
	if next := s.next[o]; next != nil && o.Object == nil {
		return next
	}
	if o.State != cluster.Built || s.contentFor(o) == o.Artifact {
		return nil
	}
	return s.onNewContent(o)
}

// contentFor returns what an owner's source holds after the push, or nil if that is not known.
func (s *simulation) contentFor(o *cluster.Owner) *cluster.Artifact {
	if o.Artifact == s.Before.Artifact {
		return s.After.Artifact
	}
	return s.sources[o.Source()]
}

// onNewContent builds an owner's spec on the new content. It returns the owner of After where that is the same, and
// nil where the content is not known.
func (s *simulation) onNewContent(o *cluster.Owner) *cluster.Owner {
	content := s.contentFor(o)
	if content == nil {
		return nil
	}
	if o.Generated != nil {
		return s.stageOn(o, content, o.Generated.On(content))
	}
	return s.stageOn(o, content, s.generated[o.Source()])
}

// stageOn builds an owner's spec on an artifact or, unless g is nil, on what a generator makes of it.
func (s *simulation) stageOn(o *cluster.Owner, content *cluster.Artifact, g *cluster.Generated) *cluster.Owner {
	declared := s.After.Owner(o.ID)
	if declared != nil && declared.Artifact == content && declared.Generated == g && reflect.DeepEqual(o.Spec, declared.Spec) {
		return declared
	}
	var stage *cluster.Owner
	if g != nil {
		stage = o.Reading(g)
	} else {
		stage = o.On(content)
	}
	fails := func(object *cluster.Object) bool {
		return object.Substitution.Err != nil || len(object.Substitution.Undefined) > 0 && !o.MayHaveUnknowns() ||
			object.Namespace == "" && !o.Unspecified && s.Before.APIOf(object).Kind(object).Namespaced
	}
	if slices.ContainsFunc(stage.Objects, fails) {
		stage.State, stage.Objects = cluster.Failed, nil
	}
	return stage
}

// childrenOf returns the Kustomizations that a stage applies, each on the new content.
func (s *simulation) childrenOf(stage *cluster.Owner) map[flux.Ref]*cluster.Owner {
	if children, known := s.children[stage]; known || !applies(stage) {
		return children
	}
	children := map[flux.Ref]*cluster.Owner{}
	for _, child := range stage.Children() {
		declared := s.After.Owner(child.ID)
		if declared != nil && declared.Object == child.Object {
			children[child.ID] = declared
			continue
		}
		// No evaluation has this spec, so the variables are those of its nearest version.
		for _, nearest := range []*cluster.Owner{s.Before.Owner(child.ID), declared} {
			if nearest != nil {
				child.Variables = nearest.Variables
			}
		}
		if child.Source() == stage.Source() {
			child.Artifact, child.Generated = stage.Artifact, stage.Generated
		}
		if child.State != 0 {
			continue
		}
		if built := s.onNewContent(child); built != nil {
			children[child.ID] = built
		}
	}
	s.children[stage] = children
	return children
}

// isReached reports whether an owner of After gets its spec, as it does unless one above it is suspended.
func isReached(o *cluster.Owner) bool {
	return o.Parent == nil || !o.Parent.Spec.Suspend && isReached(o.Parent)
}

// linger keeps the owners running that are neither deleted nor given a new spec: those that are orphaned, or below a
// suspended one. They apply the new content with their old spec. It takes only the topmost, since those decide what
// becomes of the others, and reports whether it found any.
func (s *simulation) linger() bool {
	found := map[*cluster.Owner]bool{}
	for _, o := range s.Before.Owners {
		if found[o.Parent] {
			found[o] = true
			continue
		}
		if o.Parent == nil || s.next[o] != nil || s.finalized[o] || s.Before.Owner(o.ID) != o || s.running[o.ID] {
			continue
		}
		// The stage with the old spec is the first, if there is one.
		if stages := s.stagesOf(o); len(stages) > 0 && reflect.DeepEqual(stages[0].Spec, o.Spec) {
			found[o] = true
			s.keepRunning(stages[0])
		}
	}
	return len(found) > 0
}

// keepRunning makes a stage the last one of its owner, and does the same for the Kustomizations that it applies.
func (s *simulation) keepRunning(stage *cluster.Owner) {
	if s.running[stage.ID] {
		return
	}
	if o := s.Before.Owner(stage.ID); o != nil {
		s.next[o], s.previous[stage] = stage, o
	}
	s.want(stage)
	children := s.childrenOf(stage)
	for _, object := range stage.Objects {
		if child := children[refOf(object)]; child != nil {
			s.keepRunning(child)
		}
	}
}

// refOf returns the ID that an object has as an owner.
func refOf(o *cluster.Object) flux.Ref {
	return flux.RefTo(o.Header).In(o.Owner.Artifact.Config.Flux.Namespace)
}

// versionsIn returns an object as some stages apply it.
func (s *simulation) versionsIn(stages []*cluster.Owner, o *cluster.Object) []*cluster.Object {
	var versions []*cluster.Object
	for _, stage := range stages {
		if s.applied[stage] == nil {
			s.applied[stage] = map[key][]*cluster.Object{}
			index(s.applied[stage], s.Before, stage)
		}
		versions = append(versions, s.applied[stage][keyIn(s.Before, o)]...)
	}
	return versions
}
