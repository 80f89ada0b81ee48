package controller

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Gate is a feature gate of one controller that is off by default.
type Gate struct {
	Name, Controller string
	// Until is the first minor version of Flux 2 that does without it, or 0 if none is known to.
	Until int
}

const (
	workloadIdentity = "ObjectLevelWorkloadIdentity"
	externalArtifact = "ExternalArtifact"
)

// Need is a field that works only behind a gate.
type Need struct {
	Gate
	// Path starts below spec.
	Path yamldoc.Path
}

// Needs returns the gates without which the controller refuses a spec.
func Needs(kind string, spec *yaml.Node) []Need {
	var needs []Need
	add := func(gate Gate, keys ...string) { needs = append(needs, Need{gate, yamldoc.Keys(keys...)}) }
	switch kind {
	case flux.KindKustomization:
		if yamldoc.Scalar(spec, "decryption", "serviceAccountName") != "" {
			add(Gate{workloadIdentity, "kustomize-controller", 10}, "decryption", "serviceAccountName")
		}
		if yamldoc.Scalar(spec, "sourceRef", "kind") == flux.KindExternalArtifact {
			add(Gate{externalArtifact, "kustomize-controller", 0}, "sourceRef", "kind")
		}
	case flux.KindHelmRelease:
		if yamldoc.Scalar(spec, "chartRef", "kind") == externalArtifact {
			add(Gate{externalArtifact, "helm-controller", 0}, "chartRef", "kind")
		}
	}
	return needs
}

// IsOpenedBy reports whether an object may switch the gate on: the controller's Deployment, or what installs Flux.
// It errs on the side of yes, since it does not work out which controller a patch or a chart's value reaches.
func (g Gate) IsOpenedBy(h kube.Header, object *yaml.Node) bool {
	isController := h.Kind == "Deployment" && strings.HasPrefix(h.Name, g.Controller)
	if !isController && h.Kind != flux.KindFluxInstance && h.Kind != flux.KindHelmRelease {
		return false
	}
	for field, n := range yamldoc.Walk(object) {
		// Installing source-watcher, which makes such artifacts, opens that gate.
		isImplied := g.Name == externalArtifact && n.Value == "source-watcher" && len(field) > 1 && field[len(field)-2].Key == "components"
		if isImplied || strings.Contains(n.Value, g.Name+"=true") {
			return true
		}
	}
	return false
}
