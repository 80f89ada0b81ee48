// Package manifest adapts callers that have no yamldoc.Parser yet.
package manifest

import (
	"errors"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Kustomization is kustomize's.
type Kustomization = kustomize.Kustomization

// IsEmpty reports whether a document holds nothing, or null.
func IsEmpty(doc *yaml.Node) bool {
	return len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null"
}

// FindSlip returns a fault with a known cause.
func FindSlip(data []byte) *yamldoc.Fault {
	f, ok := errors.AsType[*yamldoc.Fault](yamldoc.NewParser(limit.Limits{}).Parse(data).Err())
	if !ok || f.Vague || f.Hazard != nil || strings.Contains(f.Problem, "no anchor") {
		return nil
	}
	return f
}

// ParseKustomization is kustomize.Parse.
func ParseKustomization(data []byte, limits limit.Limits) (Kustomization, error) {
	k := kustomize.Parse(yamldoc.NewParser(limits), data)
	if k.Fault != nil {
		return *k, k.Fault
	}
	return *k, nil
}

// PluginReferences is kustomize's.
func PluginReferences(data []byte, limits limit.Limits) ([]kustomize.Reference, error) {
	p := yamldoc.NewParser(limits)
	return kustomize.PluginReferences(p, data), p.Parse(data).Err()
}

// Target returns the path that a local reference names.
func Target(r kustomize.Reference, dir string) (string, bool) {
	return path.Join(dir, r.Path), !r.Remote && !path.IsAbs(r.Path)
}
