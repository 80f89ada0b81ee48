package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster/reach"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/crds"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// fluxAPIs returns the API versions and kinds of a cluster's Flux objects, as headers with nothing else.
func fluxAPIs(found *reach.Cluster) map[kube.Header]bool {
	apis := map[kube.Header]bool{}
	for _, owner := range found.Set.Owners {
		for _, o := range owner.Objects {
			if flux.IsFlux(o.Header) {
				apis[kube.Header{APIVersion: o.APIVersion, Kind: o.Kind}] = true
			}
		}
	}
	return apis
}

// releaseFor returns the last release of Flux that serves the most of the APIs that some clusters use. It returns "" if
// that is the newest, which the check assumes anyway, or if a cluster's files name its release.
func releaseFor(clusters []*cluster) string {
	if slices.ContainsFunc(clusters, func(c *cluster) bool { return c.namesRelease }) {
		return ""
	}
	best, most := crds.Newest, 0
	for _, minor := range crds.Versions() {
		count := 0
		for _, c := range clusters {
			for api := range c.apis {
				if serves(minor, api) {
					count++
				}
			}
		}
		if count >= most {
			best, most = minor, count
		}
	}
	if best == crds.Newest {
		return ""
	}
	return fmt.Sprintf("v2.%d", best)
}

func serves(minor int, api kube.Header) bool {
	crd, isExact := crds.Of(minor, api.Group(), api.Kind)
	// Where a later CRD stands in for that of the oldest release, it has lost beta versions that this one had.
	if crd != nil && !isExact && minor == crds.Oldest && strings.Contains(api.APIVersion, "beta") {
		return true
	}
	return slices.ContainsFunc(yamldoc.Items(crd, "spec", "versions"), func(version *yaml.Node) bool {
		return api.Group()+"/"+yamldoc.Scalar(version, "name") == api.APIVersion && yamldoc.Scalar(version, "served") != "false"
	})
}
