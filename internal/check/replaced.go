package check

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkReplaced warns about Flux objects that still are, or name, a source that the artifact replaces:
// a HelmRelease's chart, a Receiver, or a patched Kustomization.
func (c *checker) checkReplaced() {
	own := c.config.Flux
	isReplaced := func(ref flux.Ref) bool { return ref != own.Self() && slices.Contains(own.Replaces, ref) }
	for o := range cluster.ObjectsOf(c.owners) {
		if len(own.Replaces) == 0 || !flux.IsFlux(o.Header) {
			continue
		}
		self := flux.RefTo(o.Header).In(own.Namespace)
		if isReplaced(self) {
			c.add(report.Warningf(report.RuleReplacedSource, o.Place(), "the artifact replaces %s, but still applies it", self).
				Fix("remove it once nothing in the cluster reads it"))
		}
		for field, n := range yamldoc.Walk(o.Node) {
			ref := flux.Ref{Kind: yamldoc.Scalar(n, "kind"), Namespace: yamldoc.Scalar(n, "namespace"), Name: yamldoc.Scalar(n, "name")}
			if ref = ref.In(self.Namespace); isReplaced(ref) {
				c.add(report.Warningf(report.RuleReplacedSource, o.Locate(field.Key("kind")).Place, "%s still refers to %s, which the artifact replaces", o, ref).
					Fix("point it at %s if it can read one, or keep the old source in the cluster", own.Self()))
			}
		}
	}
}
