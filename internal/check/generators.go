package check

import (
	"fmt"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// generatorFaults returns why source-watcher would fail on an owner's ArtifactGenerators.
func generatorFaults(owner *cluster.Owner) []report.Finding {
	var findings []report.Finding
	for _, g := range owner.Generators {
		// A pathPattern may meet one fault for many directories.
		var byField groups[string, report.Finding]
		for _, fault := range g.Faults {
			byField.add(fault.Field.String(), report.Findingf(true, fault.Rule, g.Object.Locate(inSpec(fault.Field)).Place,
				"%s of %s %s", lastKey(inSpec(fault.Field)), g.Object, fault.Problem).Fix("%s", fault.Remedy))
		}
		for _, same := range byField.lists {
			if len(same) > 1 {
				same[0].Message += fmt.Sprintf("; likewise for %d more that its pathPattern matches", len(same)-1)
			}
			findings = append(findings, same[0])
		}
	}
	return findings
}

// checkGeneratorsAcross has the faults that show only with other artifacts in sight. It also warns, once for each
// artifact and reason, about what is made of an artifact's files and was not checked.
func (f *fleetChecker) checkGeneratorsAcross() {
	type reason struct {
		in           *cluster.Artifact
		text, remedy string
	}
	type unchecked struct {
		name string
		at   report.Place
	}
	var all groups[reason, unchecked]
	for _, owner := range f.fleet.Owners {
		for _, fault := range generatorFaults(owner) {
			f.record(owner.Artifact, "", unlessSuspended(owner, fault))
		}
		for _, g := range owner.Generators {
			if g.Doubt == cluster.RestsOnVariable {
				all.add(reason{owner.Artifact, "it depends on a variable whose value is not known", "give the variable a value under check.vars"},
					unchecked{"the output of " + g.Object.String(), g.Object.Place()})
			}
			for _, o := range g.Outputs {
				if text, remedy := whyUnchecked(o); text != "" {
					at := g.Object.Locate(yamldoc.Keys("spec", "artifacts").Item(o.Index)).Place
					all.add(reason{owner.Artifact, text, remedy}, unchecked{describe(o.Ref), at})
				}
			}
		}
	}
	for i, r := range all.keys {
		names := distinct(all.lists[i], func(u unchecked) string { return u.name })
		f.record(r.in, r.text, report.Warningf(report.RuleUnchecked, all.lists[i][0].at,
			"%s was not checked, because %s%s", names[0], r.text, likewise(names[1:])).Fix("%s", r.remedy))
	}
}

// whyUnchecked returns "" for an output that was checked, or that is made of other sources alone.
func whyUnchecked(o *cluster.Output) (reason, remedy string) {
	holder := o.Generator.Object.Owner.Artifact
	switch {
	case o.Doubt == cluster.RestsOnVersion:
		return "its excludes give other files since Flux 2.9", "set flux.version"
	case slices.ContainsFunc(o.Unseen, func(source flux.Ref) bool { return slices.Contains(holder.Config.Flux.Replaces, source) }):
		return "", "" // The rule replaced-source says so.
	case slices.Contains(o.Unseen, bootstrapSource) && o.HasPathsIn(holder, bootstrapSource):
		return "it is copied from " + describe(bootstrapSource),
			"if the artifact stands for that source, list " + bootstrapSource.Kind + "/" + bootstrapName + " under flux.replaces"
	case o.Content != nil && len(o.Unseen) > 0:
		return "a part of it is copied from " + describe(o.Unseen[0]), "to have it checked, copy that part from an artifact of the config"
	}
	return "", ""
}

// copiedByGenerators returns the files of the artifact that any generator of its clusters takes, or may take.
func (c *checker) copiedByGenerators() []string {
	var names []string
	for _, owner := range c.set.Owners {
		for _, g := range owner.Generators {
			if !g.IsListed || len(g.Faults) > 0 {
				names = append(names, c.filesNear(g.Patterns(c.set.Artifact))...)
			}
			for _, o := range g.Outputs {
				if o.Content != nil {
					names = append(names, o.Content.Copied(c.set.Artifact)...)
				}
			}
		}
	}
	return names
}

// filesNear returns the files at and below the literal start of some patterns.
func (c *checker) filesNear(patterns []string) []string {
	var names []string
	for _, text := range patterns {
		if p, err := pattern.Parse(text); err == nil {
			names = append(names, p.Prefix())
			for f := range c.source.Files.Below(p.Prefix()) {
				names = append(names, f.Path)
			}
		}
	}
	return names
}

// addGenerated adds the ExternalArtifacts of an owner's generators. Where their names are not known, it adds what they may be.
func (in *inventory) addGenerated(s *site, owner *cluster.Owner) {
	for _, g := range owner.Generators {
		for _, o := range g.Outputs {
			in.add(supply{site: s, owner: owner, object: g.Object}, owner.Target(), o.Ref)
		}
		if !g.IsListed {
			in.addGeneratorGlobs(g.Object)
		}
	}
}

func (in *inventory) addGeneratorGlobs(generator *cluster.Object) {
	for _, entry := range yamldoc.Items(generator.Node, "spec", "artifacts") {
		name := expressionRE.ReplaceAllString(yamldoc.Scalar(entry, "name"), "*")
		for _, capture := range pattern.NamesIn(name) {
			name = pattern.Fill(name, pattern.Captures{capture: "*"})
		}
		in.globs[flux.KindExternalArtifact] = append(in.globs[flux.KindExternalArtifact], flux.Ref{Name: name})
	}
}
