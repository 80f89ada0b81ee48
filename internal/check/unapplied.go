package check

import (
	"fmt"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// checkUnapplied warns about manifests that ship and that no build reads.
func (c *checker) checkUnapplied() {
	if c.set.Artifact.Content.IsLibrary {
		return // Its consumers may read any file.
	}
	read, inUse := map[string]bool{}, map[string]bool{".": true}
	allBuilt, taken := true, c.copiedByGenerators()
	for _, o := range c.owners {
		allBuilt, taken = allBuilt && o.State == cluster.Built, append(taken, o.Reads()...)
	}
	for _, name := range taken {
		read[name] = true
		for dir := path.Dir(name); !inUse[dir]; dir = path.Dir(dir) {
			inUse[dir] = true
		}
	}
	// A directory of which nothing is read gets one warning, and not one per file.
	unreached := map[string][]string{}
	for f := range c.source.Files.Files() {
		switch {
		case read[f.Path], c.set.Artifact.Content.Spare[f.Path]:
		case c.isBootstrapFile(f) && allBuilt:
			c.fail(report.Errorf(report.RuleBuild, c.config.Bootstrap().Of("bootstrap"), "no path applies %s, so Flux would prune itself", f.Path).
				Fix("list %s in the kustomization above it", path.Base(path.Dir(f.Path))))
		case c.isBootstrapFile(f), !kustomize.HasObjects(c.source.Parser, f):
		case !kustomize.IsScanned(f.Path) && !c.hasKustomization(path.Dir(f.Path)):
			c.add(report.Warningf(report.RuleSkippedFile, c.source.Place(f.Path, 1),
				"Flux will not apply this file: with no kustomization, it reads only names that end in .yaml or .yml").
				Fix("rename it, or list it in a kustomization.yaml"))
		default:
			top := f.Path
			for !inUse[path.Dir(top)] {
				top = path.Dir(top)
			}
			unreached[top] = append(unreached[top], f.Path)
		}
	}
	if c.mayBeReadByTemplate() {
		clear(unreached)
	}
	for top, names := range unreached {
		subject := "this manifest"
		if len(names) > 1 {
			subject = fmt.Sprintf("this manifest or the %d more under %s", len(names)-1, top)
		}
		c.add(report.Warningf(report.RuleUnreached, c.source.Place(names[0], 1), "no path applies %s", subject).
			Fix("list it in a kustomization, name its directory under paths, or ignore it"))
	}
	c.checkAboveGuesses()
}

func (c *checker) isBootstrapFile(f tree.File) bool {
	return f.Origin.Path == "" && c.config.Bootstrap() != nil && path.Base(f.Path) == "gotk-components.yaml"
}

// checkAboveGuesses warns about a file that no guessed path reads, and on which a Kustomization of the root would fail.
func (c *checker) checkAboveGuesses() {
	if !slices.ContainsFunc(c.owners, func(o *cluster.Owner) bool { return o.Guessed }) {
		return
	}
	for _, f := range c.source.Faults(".") {
		if f.Severity == report.SeverityError && !slices.Contains(c.findings, f) {
			c.add(report.Warningf(report.RuleUnreached, f.Place,
				"only the kustomizations below the root were checked, and Flux would fail on the root itself: %s", f.Message).
				Fix("if a Kustomization points at the root, ignore or mend this file; else list the real paths under `paths`"))
			return
		}
	}
}
