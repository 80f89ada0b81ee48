package check

import (
	"fmt"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/report"
)

// namespaces warns, once per build, about objects that need a namespace and have
// none. It is no error, because a hand-written Kustomization may set one.
func (c *checker) namespaces(units []*unit) []report.Finding {
	custom := customScopes(units)
	var findings []report.Finding
	for _, u := range units {
		var lacking []builder.Object
		for _, o := range u.objects {
			builtIn, _ := builder.Namespaced(o.APIVersion, o.Kind)
			if o.Namespace == "" && (builtIn || custom[[2]string{group(o), o.Kind}] || strings.HasSuffix(group(o), ".toolkit.fluxcd.io")) {
				lacking = append(lacking, o)
			}
		}
		if len(lacking) == 0 {
			continue
		}
		first, subject := lacking[0], describe(lacking[0])+" has"
		if len(lacking) > 1 {
			subject = fmt.Sprintf("%s and %d more have", describe(first), len(lacking)-1)
		}
		findings = append(findings, report.Warningf(report.RuleNoNamespace, c.static.Place(first.File, first.Line),
			"%s no namespace in %s, which Flux refuses without a targetNamespace", subject, u).
			Fix("set metadata.namespace, the kustomization's namespace, or targetNamespace in the Flux spec"))
	}
	return findings
}

// customScopes says, by group and kind, which of the artifact's CRDs are namespaced.
func customScopes(units []*unit) map[[2]string]bool {
	scopes := map[[2]string]bool{}
	for _, u := range units {
		for _, o := range u.objects {
			if o.Kind != "CustomResourceDefinition" {
				continue
			}
			var crd struct {
				Spec struct {
					Group, Scope string
					Names        struct{ Kind string }
				}
			}
			if o.Node.YNode().Decode(&crd) == nil {
				scopes[[2]string{crd.Spec.Group, crd.Spec.Names.Kind}] = crd.Spec.Scope == "Namespaced"
			}
		}
	}
	return scopes
}
