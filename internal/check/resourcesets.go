package check

import (
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// resourceSetsOf returns the ResourceSets that some owners apply.
func resourceSetsOf(owners []*cluster.Owner) []*cluster.Object {
	var sets []*cluster.Object
	for o := range cluster.ObjectsOf(owners) {
		if flux.IsResourceSet(o.Header) && o.IsApplied() {
			sets = append(sets, o)
		}
	}
	return sets
}

func sketchesOf(set *cluster.Object) (sketches []flux.Sketch, isComplete bool) {
	return flux.Sketches(yamldoc.Field(set.Node, "spec"), set.Owner.Artifact.Content.Parser)
}

// checkResourceSets says once that their templates are not run.
func (f *fleetChecker) checkResourceSets() {
	sets := slices.DeleteFunc(slices.Clone(f.resourceSets), func(o *cluster.Object) bool {
		return isSkipped(o.Owner.Artifact, report.RuleUnchecked, o.Place)
	})
	if len(sets) == 0 {
		return
	}
	names := distinct(sets, func(o *cluster.Object) string { return path.Join(o.Namespace, o.Name) })
	f.record(sets[0].Owner.Artifact, "ResourceSet", report.Warningf(report.RuleUnchecked, sets[0].Place(),
		"what ResourceSet %s makes is not checked, listed or guarded, since only Flux Operator runs its templates%s",
		names[0], likewise(names[1:])).
		Fix("if it applies a directory of an artifact, name that under paths to have it checked"))
}

// addSketches adds what a ResourceSet may make.
func (in *inventory) addSketches(set *cluster.Object) {
	sketches, isComplete := sketchesOf(set)
	in.mayHaveAnything = in.mayHaveAnything || !isComplete
	for _, s := range sketches {
		name := expressionRE.ReplaceAllString(s.Name, "*")
		in.globs[s.Kind] = append(in.globs[s.Kind], flux.Ref{Namespace: s.Namespace, Name: name})
		if s.Kind == flux.KindGenerator {
			in.globs[flux.KindExternalArtifact] = append(in.globs[flux.KindExternalArtifact], flux.Ref{Name: "*"})
		}
	}
}

// mayBeReadByTemplate reports whether a ResourceSet may make something that applies any directory of the artifact.
func (c *checker) mayBeReadByTemplate() bool {
	own := append([]flux.Ref{c.config.Flux.Self()}, c.config.Flux.Replaces...)
	mayBeOwn := func(source flux.Ref) bool {
		return slices.ContainsFunc(own, func(ref flux.Ref) bool {
			matches, _ := path.Match(expressionRE.ReplaceAllString(source.Kind+" "+source.Name, "*"), ref.Kind+" "+ref.Name)
			return matches
		})
	}
	return slices.ContainsFunc(resourceSetsOf(c.set.Owners), func(set *cluster.Object) bool {
		sketches, isComplete := sketchesOf(set)
		return !isComplete || slices.ContainsFunc(sketches, func(s flux.Sketch) bool { return slices.ContainsFunc(s.Sources, mayBeOwn) })
	})
}
