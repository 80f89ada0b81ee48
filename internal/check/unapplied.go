package check

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/diagnose"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// unapplied warns about manifests that ship and that no build reads.
func (c *checker) unapplied(units []*unit) []report.Finding {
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

	var findings []report.Finding
	// A directory of which nothing is read gets one warning, not one per file.
	unreached := map[string][]string{}
	for f := range c.files.Files() {
		switch {
		case read[f.Path]:
		case c.isBootstrapFile(f):
			if !slices.ContainsFunc(units, func(u *unit) bool { return !u.built }) {
				findings = append(findings, report.Errorf(report.RuleBuild, c.artifact.Bootstrap().Of("bootstrap"), "no path applies %s, so Flux would prune itself", f.Path).
					Fix("list %s in the kustomization above it", path.Base(path.Dir(f.Path))).Finding)
			}
		case skipped[f.Path], !kustomize.IsScanned(f.Path) && c.static.IsManifest(f.Path) && !hasKustomization(c.files, path.Dir(f.Path)):
			findings = append(findings, report.Warningf(report.RuleSkippedFile, c.static.Place(f.Path, 1),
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
		findings = append(findings, report.Warningf(report.RuleUnreached, c.static.Place(names[0], 1), "no path applies %s", subject).
			Fix("list it in a kustomization, name its directory under paths, or ignore it"))
	}
	return append(findings, c.straysAboveGuesses(units)...)
}

func (c *checker) isBootstrapFile(f tree.File) bool {
	return f.Origin.Path == "" && c.artifact.Bootstrap() != nil && path.Base(f.Path) == "gotk-components.yaml"
}

// straysAboveGuesses warns about files that no guessed path reads, and on which a
// Kustomization of the root would fail.
func (c *checker) straysAboveGuesses(units []*unit) []report.Finding {
	if !slices.ContainsFunc(units, func(u *unit) bool { return u.guessed }) {
		return nil
	}
	for _, f := range c.static.Path(".", diagnose.Options{}).Findings {
		if f.Severity == report.SeverityError && !slices.ContainsFunc(units, func(u *unit) bool { return slices.Contains(u.findings, f) }) {
			return []report.Finding{report.Warningf(report.RuleUnreached, f.Place, "only the kustomizations below the root were checked, and Flux would fail on the root itself: %s", f.Message).
				Fix("if a Kustomization points at the root, ignore or mend this file; else list the real paths under `paths`")}
		}
	}
	return nil
}
