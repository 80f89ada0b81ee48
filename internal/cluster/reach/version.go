package reach

import (
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// fluxVersionIn returns the release of Flux if a document is the source-controller of `flux install`, and otherwise "".
func fluxVersionIn(d document) string {
	if !d.Is("apps", "Deployment") || d.Name != "source-controller" {
		return ""
	}
	return yamldoc.Scalar(d.node, "metadata", "labels", "app.kubernetes.io/version")
}

// refuseOldFlux returns an error if the cluster's files install a Flux from before 2.0, and the config names no version.
// Such a cluster does not serve the OCIRepository that Rewire would add.
func (f *follower) refuseOldFlux(c *Cluster) error {
	for _, d := range c.applied {
		if version := fluxVersionIn(d); d.object != nil && strings.HasPrefix(version, "v0.") && c.Spec.Flux.Version == "" {
			return report.Errorf(report.RuleRender, f.placeOf(d), "the cluster runs Flux %s, which is too old to read the artifact", version).
				Fix("upgrade the cluster to a current release, and commit the new gotk-components.yaml")
		}
	}
	return nil
}
