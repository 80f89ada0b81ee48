package cluster

import (
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Images returns the container images that the owner's objects run, and a warning for each object with one that is not known.
func (o *Owner) Images() (images []string, unknown []report.Finding) {
	for _, object := range o.Objects {
		for _, written := range podImages(object.Node) {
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
