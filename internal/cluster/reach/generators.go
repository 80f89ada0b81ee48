package reach

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/generator"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// generator returns the spec of an ArtifactGenerator, and the zero one for any other document.
func (d document) generator() (spec flux.Generator) {
	if flux.IsGenerator(d.Header) {
		spec, _ = flux.ReadGenerator(yamldoc.Field(d.node, "spec")) // a field of the wrong type stays empty
	}
	return spec
}

// takeCopies takes all that an ArtifactGenerator, which evaluation has not run, may copy from the artifact.
func (s *spares) takeCopies(d document, isOwn func(flux.Ref) bool) {
	spec := d.generator()
	for _, source := range spec.Sources {
		if isOwn(source.Ref) {
			for _, text := range generator.Patterns(spec, source.Alias) {
				s.take(compose.Need{Pattern: text})
			}
		}
	}
}

// followUnbuiltOutputs follows the Flux Kustomizations in what generators copy, if a reader of some output was not built.
func (s *spares) followUnbuiltOutputs() {
	if !slices.ContainsFunc(s.Set.Owners, func(o *cluster.Owner) bool {
		return o.State != cluster.Built && o.Source().Kind == flux.KindExternalArtifact
	}) {
		return
	}
	for _, need := range s.Set.Needs() {
		if need.Pattern != "" {
			s.take(need)
		}
	}
}
