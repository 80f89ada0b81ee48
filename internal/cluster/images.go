package cluster

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Images returns the container images that the owner's objects run, and a warning for each object with one that is not known.
func (o *Owner) Images() (images []string, unknown []report.Finding) {
	for _, object := range o.Objects {
		for _, written := range podImages(object.Node) {
			if object.hasSecretImage(written) {
				unknown = append(unknown, report.Warningf(report.RuleUnbuilt, report.Place{},
					"an image of %s is not listed: it may hold a value from a Secret", object))
				continue
			}
			// An owner that has no spec here may have one in the cluster, so a variable's default counts.
			image, err := envsubst.Eval(written, func(string) (string, bool) { return "", false })
			if err == nil && image != "" && !strings.HasPrefix(image, "ENC[") {
				images = append(images, image)
				continue
			}
			unknown = append(unknown, report.Warningf(report.RuleUnbuilt, report.Place{},
				"an image of %s is not listed: it is encrypted, or needs a variable that only the cluster has", object))
		}
	}
	return images, unknown
}

// hasSecretImage reports whether an image of the object depends on what its release reads from a Secret.
func (o *Object) hasSecretImage(image string) bool {
	r := o.Owner.Release
	if r == nil || !slices.ContainsFunc(r.ValuesFrom, func(from helm.ValuesText) bool { return from.Kind == "Secret" }) {
		return false
	}
	twin := r.disguised()[o]
	return twin == nil || !slices.Contains(podImages(twin), image)
}

// podImages finds the containers and the image volumes of pod specs at any depth, so that it knows custom resources too.
func podImages(object *yaml.Node) []string {
	var images []string
	for _, n := range yamldoc.Walk(object) {
		for _, list := range []string{"containers", "initContainers", "ephemeralContainers"} {
			for _, container := range yamldoc.Items(n, list) {
				images = append(images, yamldoc.Scalar(container, "image"))
			}
		}
		for _, volume := range yamldoc.Items(n, "volumes") {
			images = append(images, yamldoc.Scalar(volume, "image", "reference"))
		}
	}
	return slices.DeleteFunc(images, func(image string) bool { return image == "" })
}

// UnseenReleases returns one warning that names the HelmReleases among the objects of some owners whose charts' images
// are missing from a list of all those owners' images, or none if there is no such release.
func UnseenReleases(owners []*Owner) []report.Finding {
	rendered := map[flux.Ref]*Owner{}
	for _, o := range owners {
		rendered[o.ID] = o
	}
	var names []string
	var finding report.Finding
	for o := range ObjectsOf(owners) {
		owner := rendered[flux.RefTo(o.Header).In(o.Owner.Artifact.Config.Flux.Namespace)]
		if !flux.IsHelmRelease(o.Header) || !o.IsApplied() || owner != nil && owner.State == Built {
			continue
		}
		names = append(names, path.Join(o.Namespace, o.Name))
		if len(names) > 1 {
			continue
		}
		finding = report.Warningf(report.RuleUnbuilt, o.Place(),
			"the images of these HelmReleases are not listed, since their charts were not rendered: ")
		switch {
		case owner == nil:
			finding.Remedy = "set check.helm: true, or version: 2"
		case owner.Release.Err != nil:
			finding.Remedy = fmt.Sprintf("mend the cause; for %s: %v", o.Name, owner.Release.Err)
		default:
			finding.Remedy = "run `fluxpack check` on their source, to see why"
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	finding.Message += strings.Join(slices.Compact(names), ", ")
	return []report.Finding{finding}
}
