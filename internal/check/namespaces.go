package check

import (
	"fmt"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkNamespaces warns, once per owner, about objects that need a namespace and have none.
// It is no error, because a hand-written Kustomization may set one.
func (c *clusterChecker) checkNamespaces() {
	custom := customScopes(c.cluster.Owners)
	for _, owner := range c.cluster.Owners {
		var lacking []*cluster.Object
		for _, o := range owner.Objects {
			if o.Namespace != "" {
				continue
			}
			builtIn, _ := builder.Namespaced(o.APIVersion, o.Kind)
			if builtIn || custom[[2]string{o.Group(), o.Kind}] || flux.IsFlux(o.Header) {
				lacking = append(lacking, o)
			}
		}
		if len(lacking) == 0 {
			continue
		}
		subject := lacking[0].String() + " has"
		if len(lacking) > 1 {
			subject = fmt.Sprintf("%s and %d more have", lacking[0], len(lacking)-1)
		}
		c.addAbout(lacking[0], "", report.Warningf(report.RuleNoNamespace, lacking[0].Place(), "%s no namespace in %s, which Flux refuses without a targetNamespace", subject, owner).
			Fix("set metadata.namespace, the kustomization's namespace, or targetNamespace in the Flux spec"))
	}
}

// customScopes says, by group and kind, which of the CRDs in sight are namespaced.
func customScopes(owners []*cluster.Owner) map[[2]string]bool {
	scopes := map[[2]string]bool{}
	for o := range cluster.ObjectsOf(owners) {
		if o.Kind == "CustomResourceDefinition" {
			spec := yamldoc.Field(o.Node, "spec")
			scopes[[2]string{yamldoc.Scalar(spec, "group"), yamldoc.Scalar(spec, "names", "kind")}] = yamldoc.Scalar(spec, "scope") == "Namespaced"
		}
	}
	return scopes
}
