package check

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/report"
)

// IsFluxKustomization tells Flux's Kustomization from kustomize's.
func IsFluxKustomization(o builder.Object) bool {
	return o.Kind == "Kustomization" && group(o) == "kustomize.toolkit.fluxcd.io"
}

func group(o builder.Object) string { return o.APIVersion[:max(0, strings.Index(o.APIVersion, "/"))] }

// follow returns a unit for each Flux Kustomization among u's objects that reads this artifact.
func (c *checker) follow(u *unit) []*unit {
	var children []*unit
	for _, o := range u.objects {
		if !IsFluxKustomization(o) {
			continue
		}
		field := o.Node.Field("spec")
		if field == nil {
			continue
		}
		child := &unit{parent: u, request: request{
			namespace: cmp.Or(o.Namespace, c.artifact.Flux.Namespace), name: o.Name,
			at: c.locate(o, nil, containing("path:")), root: u.root,
		}}
		err := field.Value.YNode().Decode(&child.spec)
		child.dir = path.Join(".", path.Clean("/"+child.spec.Path))
		switch ref := child.spec.SourceRef; {
		case !c.isOwn(config.SourceRef{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, child.namespace), Name: ref.Name}):
		case err != nil:
			u.fail(report.Errorf(report.RuleBuild, c.static.Place(o.File, o.Line), "a field in the spec of Kustomization %s has the wrong type", child.id()).
				Fix("compare its lists, mappings and strings with Flux's Kustomization reference"))
		case strings.Contains(child.dir+strings.Join(child.spec.Components, ""), "${") && u.mayHaveUnknowns():
			u.warn(report.Warningf(report.RuleUnchecked, child.at, "%s was not followed, because it depends on a variable whose value is not known", child).
				Fix("give the variable a value under check.vars"))
		default:
			children = append(children, child)
		}
	}
	return children
}

// mayHaveUnknowns reports whether a ${NAME} left in u's objects may be filled in the cluster.
func (u *unit) mayHaveUnknowns() bool { return u.bare || len(u.spec.PostBuild.SubstituteFrom) > 0 }

func (c *checker) isOwn(ref config.SourceRef) bool {
	return ref == c.artifact.Flux.Self() || slices.Contains(c.artifact.Flux.Replaces, ref)
}
