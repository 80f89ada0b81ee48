package scaffold

import (
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// objects returns those of a file, as far as it can be parsed. Its faults are for the check to report.
func (s *survey) objects(name string) []*yaml.Node {
	if !kustomize.IsManifest(name) {
		return nil
	}
	f, _ := s.files.File(name)
	return s.parser.Parse(f.Data).Objects()
}

// headers returns those of a file's objects.
func (s *survey) headers(name string) []kube.Header {
	var headers []kube.Header
	for _, object := range s.objects(name) {
		if h := kube.HeaderOf(object); h.Kind != "" {
			headers = append(headers, h)
		}
	}
	return headers
}

// fluxSpecs returns the specs of a file's Flux Kustomizations.
func (s *survey) fluxSpecs(name string) []flux.Kustomization {
	var specs []flux.Kustomization
	for _, object := range s.objects(name) {
		if flux.IsKustomization(kube.HeaderOf(object)) {
			spec, _ := flux.ReadKustomization(yamldoc.Field(object, "spec")) // the fields of the right type will do
			specs = append(specs, spec)
		}
	}
	return specs
}

// sourceOf returns a Flux Kustomization's source, as flux.replaces spells it.
func sourceOf(k flux.Kustomization) string { return k.SourceRef.Kind + "/" + k.SourceRef.Name }

// reads returns the files that Flux reads to build dir with these components.
func (s *survey) reads(dir string, components []string) []string {
	return kustomize.GraphOfPath(s.files, s.parser, dir, flux.BuildSpec{Components: components}).Reads()
}
