package config

import (
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// builtFields are those of a Kustomization's spec that end up in its objects before its own postBuild runs.
var builtFields = []string{"targetNamespace", "namePrefix", "nameSuffix", "images"}

// Unfilled warns about each ${NAME} in the artifact's config that neither fluxpack nor Flux fills in.
// isSubstituted says that a Kustomization with a postBuild may apply the artifact's sync objects.
func (a Artifact) Unfilled(isSubstituted bool) []report.Finding {
	var findings []report.Finding
	warn := func(key, text string, at report.Place, remedy string) {
		if names := flux.VariablesIn(text); len(names) > 0 {
			findings = append(findings, report.Warningf(report.RuleSubstitution, at,
				"${%s} in %s ships as text: fluxpack reads no environment variable there, and no postBuild fills it in", names[0], key).
				Fix("%s", remedy))
		}
	}
	const inPath = "write the name itself, or capture it from a directory with `each`"
	for _, in := range a.Include {
		warn("toPath", in.ToPath, in.Of("toPath"), inPath)
		warn("as", in.As, in.Of("as"), inPath)
		warn("split.to", in.Split.To, in.Split.Of("to"), inPath)
	}
	if isSubstituted {
		return findings
	}
	for _, spec := range append(a.kustomizationSpecs(), a.Flux.Source.Spec) {
		for field, n := range yamldoc.Walk(spec.node) {
			// A patch may hold a script, whose variables are meant to stay.
			if len(field) == 0 || field[0].Key == "patches" || spec.substitutes(n.Value) && slices.Contains(builtFields, field[0].Key) {
				continue
			}
			remedy := "write the value itself, or give a postBuild to the Kustomization that applies this artifact's sync objects"
			if field[0].Key == "targetNamespace" {
				remedy += "; for a preview, use `render sync --name-suffix --target-namespace`"
			}
			// A cluster include takes the root's spec from a file, which whoever applies it may fill in.
			if at, _ := spec.Locate(field); !a.HasRoot || at.File == a.At.File {
				warn(field.String(), n.Value, at, remedy)
			}
		}
	}
	return report.Tidy(findings)
}

// kustomizationSpecs returns the specs that the artifact's Kustomizations may have.
func (a Artifact) kustomizationSpecs() []Spec {
	var specs []Spec
	for i := range a.Paths {
		specs = append(specs, a.SpecOf(&a.Paths[i], nil))
	}
	if len(specs) == 0 {
		specs = append(specs, a.Flux.Kustomization.Spec)
	}
	return specs
}

// substitutes reports whether the postBuild of a Kustomization with this spec may fill in all variables of text.
func (s Spec) substitutes(text string) bool {
	postBuild := s.Kustomization().PostBuild
	return s.Sets("postBuild") && (len(postBuild.SubstituteFrom) > 0 || !slices.ContainsFunc(flux.VariablesIn(text), func(name string) bool {
		_, isSet := postBuild.Substitute[name]
		return !isSet && !strings.Contains(text, name+":")
	}))
}

// MaySubstitute reports whether a Kustomization with a postBuild may apply the objects that the artifact renders.
// Its files may hold such a Kustomization, and a bootstrap's patches may make one.
func (a Artifact) MaySubstitute() bool {
	return slices.ContainsFunc(a.kustomizationSpecs(), func(s Spec) bool { return s.Sets("postBuild") }) ||
		slices.ContainsFunc(a.Include, func(in Include) bool {
			return !in.IsGenerated() || in.Bootstrap != nil && len(in.Bootstrap.Patches) > 0
		})
}
