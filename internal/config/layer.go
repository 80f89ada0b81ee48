package config

import (
	"cmp"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// layerTypes has the media type of an artifact's one layer, for each value of mediaTypes.
var layerTypes = map[string]string{
	MediaTypesFlux: "application/vnd.cncf.flux.content.v1.tar+gzip",
	MediaTypesOCI:  "application/vnd.oci.image.layer.v1.tar+gzip",
}

// CheckLayer returns an error unless flux.source.layerSelector selects the
// artifact's layer. override, unless it is "", stands in for mediaTypes.
func (a Artifact) CheckLayer(override string) error {
	selected := yamldoc.Scalar(a.Flux.Source.node, "layerSelector", "mediaType")
	actual := layerTypes[cmp.Or(override, a.MediaTypes, MediaTypesFlux)]
	if selected == "" || selected == actual {
		return nil
	}
	return report.Errorf(report.RuleConfig, a.Flux.Source.Of("layerSelector"),
		"Flux finds no layer of the type %q that layerSelector names: the artifact's is %s", selected, actual).
		Fix("remove layerSelector.mediaType, or make it agree with the artifact's mediaTypes")
}

func (d *decoder) layerSelector(a *Artifact) {
	source := a.Flux.Source
	if yamldoc.Scalar(source.node, "layerSelector", "operation") == "copy" && source.Sets("ignore") {
		d.failf(source.Of("ignore"),
			"ignore has no effect when layerSelector's operation is copy, so Flux would apply the files that it hides").
			Fix("use the operation extract, or move the rules to the includes' ignore")
	}
	if err := a.CheckLayer(""); err != nil {
		d.errs = append(d.errs, err)
	}
}
