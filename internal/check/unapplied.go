package check

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/diag"
)

// unapplied warns about manifests that ship and that no build reads.
func (c *checker) unapplied(units []*unit) []diag.Finding {
	read, skipped, inUse := map[string]bool{}, map[string]bool{}, map[string]bool{".": true}
	for _, u := range units {
		for _, name := range u.static.Read {
			read[name] = true
			for dir := path.Dir(name); !inUse[dir]; dir = path.Dir(dir) {
				inUse[dir] = true
			}
		}
		for _, name := range u.static.Skipped {
			skipped[name] = true
		}
	}

	var findings []diag.Finding
	// A directory of which nothing is read gets one warning, not one per file.
	unreached := map[string][]string{}
	for f := range c.files.Files() {
		switch {
		case read[f.Path]:
		case skipped[f.Path]:
			findings = append(findings, diag.Warningf(ruleSkippedFile, c.static.Place(f.Path, 1),
				"Flux will not apply this file: with no kustomization, it reads only names that end in .yaml or .yml").
				Fix("rename it, or list it in a kustomization.yaml"))
		case c.static.IsManifest(f.Path):
			top := f.Path
			for !inUse[path.Dir(top)] {
				top = path.Dir(top)
			}
			unreached[top] = append(unreached[top], f.Path)
		}
	}
	for _, top := range slices.Sorted(maps.Keys(unreached)) {
		names, subject := unreached[top], "this manifest"
		if len(names) > 1 {
			subject = fmt.Sprintf("this manifest or the %d more under %s", len(names)-1, top)
		}
		findings = append(findings, diag.Warningf(ruleUnreached, c.static.Place(names[0], 1), "no path applies %s", subject).
			Fix("list it in a kustomization, name its directory under paths, or ignore it"))
	}
	return findings
}
