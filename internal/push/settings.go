package push

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// warnOfUnappliedSettings names what the user asked of the manifest and the kept
// one lacks. An annotation's value does not count: it often names the pipeline's run.
func (p *Plan) warnOfUnappliedSettings(kept *registry.Manifest) {
	var lacks []string
	if want := p.Artifact.Layer.MediaType; string(kept.Layers[0].MediaType) != want {
		lacks = append(lacks, "the media type "+want)
	}
	for _, key := range slices.Sorted(maps.Keys(p.Artifact.OwnAnnotations)) {
		if _, has := kept.Annotations[key]; !has {
			lacks = append(lacks, fmt.Sprintf("the annotation %q", key))
		}
	}
	if len(lacks) == 0 {
		return
	}
	p.warn(report.Warningf(report.RuleKeptManifest, report.Place{}, "%s has this content already, so its manifest is kept without %s",
		p.Repository.URL(), strings.Join(lacks, " and ")).
		Fix("the next change of content applies the setting; a comment in any file is enough"))
}
