package scaffold

import (
	"cmp"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// omissions accounts for the YAML and the manifests that no artifact claims. What matters most comes first, since a long
// list is cut short.
func (p *planner) omissions(hasClusters bool) []Omission {
	var unused, others []Omission
	for name, reason := range p.barred {
		others = append(others, Omission{name, reason})
	}
	holdsClaimed := map[string]bool{".": true}
	for name := range p.claimed {
		for ; !holdsClaimed[name]; name = path.Dir(name) {
			holdsClaimed[name] = true
		}
	}
	for f := range p.files.Files() {
		if p.claimed[f.Path] || !kustomize.IsYAML(f.Path) && !kustomize.HasObjects(p.parser, f) {
			continue
		}
		o, isForeign := p.foreign(f.Path)
		switch reason := p.unfit(f); {
		case hasClusters && !kustomize.IsKustomization(f.Path) && !kustomize.HasObjects(p.parser, f):
			// Nobody expects a cluster to get the rest of a repository's YAML.
		case isForeign:
			others = append(others, o)
		case reason != "" && !kustomize.IsKustomization(f.Path):
			others = append(others, Omission{f.Path, reason})
		case hasClusters:
			name, _ := outermost(f.Path, func(name string) bool { return !holdsClaimed[name] })
			unused = append(unused, Omission{name, "no cluster applies it"})
		default:
			unused = append(unused, Omission{f.Path, "no cluster or overlay refers to it"})
		}
	}
	isUnused := map[string]bool{}
	for _, o := range unused {
		isUnused[o.Path] = true
	}
	others = slices.DeleteFunc(others, func(o Omission) bool {
		_, isCovered := outermost(o.Path, func(name string) bool { return isUnused[name] })
		return isCovered
	})
	sorted := []Omission{}
	for _, group := range [][]Omission{p.notes, unused, others} {
		slices.SortFunc(group, func(a, b Omission) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Reason, b.Reason)) })
		sorted = append(sorted, slices.Compact(group)...)
	}
	return sorted
}
