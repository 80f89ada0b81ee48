package check

import (
	"fmt"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkReplaced warns about Flux objects that still are, or name, a source that the artifact replaces:
// a HelmRelease's chart, a Receiver, a ResourceSet's template, or a patched Kustomization.
func (c *checker) checkReplaced() {
	own := c.config.Flux
	isReplaced := func(ref flux.Ref) bool { return ref != own.Self() && slices.Contains(own.Replaces, ref) }
	owners := c.owners
	if c.config.Cluster() != nil {
		owners = slices.Concat(owners, c.set.Releases()) // No edit reaches the Kustomizations that a chart renders.
	}
	for o := range cluster.ObjectsOf(owners) {
		if len(own.Replaces) == 0 || !flux.IsFlux(o.Header) && !flux.IsGenerator(o.Header) && !flux.IsResourceSet(o.Header) {
			continue
		}
		// A cluster include keeps the old source for what reads it. A Receiver's webhook would no longer wake the cluster.
		if c.config.Cluster() != nil && !flux.IsKustomization(o.Header) && !flux.IsGenerator(o.Header) && o.Kind != "Receiver" {
			continue
		}
		self := flux.RefTo(o.Header).In(own.Namespace)
		if isReplaced(self) {
			c.add(report.Warningf(report.RuleReplacedSource, o.Place(), "the artifact replaces %s, but still applies it", self).
				Fix("remove it once nothing in the cluster reads it"))
		}
		for field, n := range yamldoc.Walk(o.Node) {
			if ref := flux.ReadRef(n).In(self.Namespace); isReplaced(ref) {
				f := report.Warningf(report.RuleReplacedSource, o.Locate(field.Key("kind")).Place,
					"%s still refers to %s, which the artifact replaces", o, ref).
					Fix("point it at %s if it can read one, or keep the old source in the cluster", own.Self())
				if flux.IsGenerator(o.Header) && !c.config.RepointsGenerators() {
					f = f.Fix("point it at %s, as a cluster include does by itself, or keep the old source in the cluster", own.Self())
				}
				if flux.IsKustomization(o.Header) && c.losesSource(ref) {
					f.Severity, f.Message = report.SeverityError, fmt.Sprintf("%s would go on reading %s, which the cluster loses", o, ref)
					f = f.Fix("write the sourceRef in its own file, or add that source to the cluster's manifests")
				}
				c.add(f)
			}
		}
	}
}

// losesSource reports whether a cluster include moves the cluster in a way that deletes a source: a bootstrap replaces
// its file, or Flux Operator no longer makes it.
func (c *checker) losesSource(source flux.Ref) bool {
	in := c.config.Cluster()
	if in == nil {
		return false
	}
	isLost := c.config.Bootstrap() != nil
	for o := range cluster.ObjectsOf(c.owners) {
		if flux.RefTo(o.Header) == source {
			return false
		}
		isLost = isLost || slices.ContainsFunc(o.Instances(), func(instance flux.Instance) bool {
			return instance.Dir() == in.ClusterDir() && instance.Source(source.Namespace).Name == source.Name
		})
	}
	return isLost
}

// checkInstances refuses an instance of Flux Operator that a cluster include could not point at the artifact, such as
// one whose values are text in a ConfigMap. The operator would delete the source that all Kustomizations now name.
func (c *checker) checkInstances() {
	in := c.config.Cluster()
	if in == nil || c.config.URL == "" {
		return
	}
	for o := range cluster.ObjectsOf(c.owners) {
		for _, instance := range o.Instances() {
			if kind := instance.Source("").Kind; instance.Dir() == in.ClusterDir() && kind != flux.KindOCIRepository {
				c.fail(report.Errorf(report.RuleReplacedSource, o.Place(), "%s would point the cluster back at a %s", o, kind).
					Fix("set its sync's kind to %s and its url to %s", flux.KindOCIRepository, c.config.ClusterRepository().URL()))
			}
		}
	}
}
