package scaffold

import (
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// identity tells one object of a build from the others.
type identity struct{ kind, namespace, name string }

// object is what a layout depends on in a Kubernetes object.
type object struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name, Namespace string }
	// Spec is that of a Flux Kustomization.
	Spec struct {
		Path       string
		Components []string
		SourceRef  struct{ Kind, Name string } `yaml:"sourceRef"`
	}
}

func (o object) identity() identity { return identity{o.Kind, o.Metadata.Namespace, o.Metadata.Name} }

func (o object) isFluxKustomization() bool {
	return o.Kind == "Kustomization" && strings.HasPrefix(o.APIVersion, "kustomize.toolkit.fluxcd.io/")
}

// source is a Flux Kustomization's source, as flux.replaces spells it.
func (o object) source() string { return o.Spec.SourceRef.Kind + "/" + o.Spec.SourceRef.Name }

// dir is a Flux Kustomization's path, which cannot climb above the root.
func (o object) dir() string { return path.Join(".", path.Clean("/"+o.Spec.Path)) }

// objects returns those of a file, as far as it can be parsed.
func (s *survey) objects(name string) []object {
	objects, ok := s.parsed[name]
	if ok || !kustomize.IsManifest(name) {
		return objects
	}
	f, _ := s.files.File(name)
	documents, _, _ := s.limits.Documents(f.Data) // faults are for the check to report
	for _, document := range documents {
		var o object
		_ = document.Decode(&o) // other kinds give these fields other types
		if o.Kind != "" {
			objects = append(objects, o)
		}
	}
	s.parsed[name] = objects
	return objects
}
