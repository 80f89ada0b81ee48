package helm

import (
	"fmt"
	"slices"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// questions is what a render has learnt about the cluster.
type questions struct {
	Minor int
	// Answers has the argument and the result of each APIVersions.Has.
	Answers map[string]bool
	// All is the digest of the APIVersions, if a template read them in any other way.
	All string
}

// HoldsFor reports whether the same chart and release would give this result with these capabilities.
func (r *Result) HoldsFor(c Capabilities) bool {
	for api, answer := range r.asked.Answers {
		if slices.Contains(c.APIVersions, api) != answer {
			return false
		}
	}
	return c.Minor == r.asked.Minor && (r.asked.All == "" || r.asked.All == digest(c.APIVersions...))
}

// capabilities includes the kinds of the chart's own crds/, which the controller applies before it renders.
func (r *rendering) capabilities(definitions []Object, kubeVersion string) *common.Capabilities {
	for _, d := range definitions {
		spec := yamldoc.Field(d.Node, "spec")
		for _, version := range yamldoc.Items(spec, "versions") {
			if yamldoc.Scalar(version, "served") == "true" {
				api := yamldoc.Scalar(spec, "group") + "/" + yamldoc.Scalar(version, "name")
				r.ownAPIs = append(r.ownAPIs, api, api+"/"+yamldoc.Scalar(spec, "names", "kind"))
			}
		}
	}
	minor := r.Capabilities.Minor
	c := &common.Capabilities{
		KubeVersion: common.KubeVersion{Version: patchRelease(minor, kubeVersion), Major: "1", Minor: strconv.Itoa(minor)},
		APIVersions: slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Capabilities.APIVersions, r.ownAPIs)))),
	}
	// The rest of Helm's build information would depend on how fluxpack was built.
	c.HelmVersion.Version = common.DefaultCapabilities.HelmVersion.Version
	return c
}

// patchRelease returns the first release of Kubernetes 1.minor that is in a chart's range, or else the first of all.
// Only the cluster knows which one it runs.
func patchRelease(minor int, wanted string) string {
	const patches = 50
	for patch := range patches {
		if version := fmt.Sprintf("v1.%d.%d", minor, patch); wanted == "" || chartutil.IsCompatibleRange(wanted, version) {
			return version
		}
	}
	return fmt.Sprintf("v1.%d.0", minor)
}

func (r *rendering) noteQuestion(api string) {
	if !slices.Contains(r.ownAPIs, api) {
		r.result.asked.Answers[api] = slices.Contains(r.Capabilities.APIVersions, api)
	}
}

func (r *rendering) noteAllRead() {
	if r.result.asked.All == "" {
		r.result.asked.All = digest(r.Capabilities.APIVersions...)
	}
}
