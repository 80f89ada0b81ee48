package render

import (
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Names knows which artifact each rendered object belongs to.
type Names map[flux.Ref]string

// Claim records the objects of s, and refuses one that another artifact has:
// in a cluster the two would overwrite and prune each other.
func (n Names) Claim(s Sync, artifact string) error {
	keys := []flux.Ref{{Kind: s.Source.Kind, Namespace: s.Source.Namespace, Name: s.Source.Name}}
	for _, k := range s.Kustomizations {
		keys = append(keys, flux.Ref{Kind: flux.KindKustomization, Namespace: s.Source.Namespace, Name: k.Name})
	}
	for _, key := range keys {
		if owner, taken := n[key]; taken {
			return report.Errorf(report.RuleRender, report.Place{},
				"artifacts %s and %s both have a %s named %s/%s", owner, artifact, key.Kind, key.Namespace, key.Name).
				Fix("change flux.name or the path's name in one, or select only one")
		}
		n[key] = artifact
	}
	return nil
}
