package render

import "github.com/fluxpack/fluxpack/internal/report"

// Names knows which artifact each rendered object belongs to.
type Names map[[3]string]string

// Claim records the objects of s, and refuses one that another artifact has:
// in a cluster the two would overwrite and prune each other.
func (n Names) Claim(s Sync, artifact string) error {
	keys := [][3]string{{s.Source.Kind, s.Source.Namespace, s.Source.Name}}
	for _, k := range s.Kustomizations {
		keys = append(keys, [3]string{"Kustomization", s.Source.Namespace, k.Name})
	}
	for _, key := range keys {
		if owner, taken := n[key]; taken {
			return report.Errorf(report.RuleRender, report.Place{}, "artifacts %s and %s both have a %s named %s/%s", owner, artifact, key[0], key[1], key[2]).
				Fix("change flux.name or the path's name in one, or select only one")
		}
		n[key] = artifact
	}
	return nil
}
