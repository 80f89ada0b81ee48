package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
)

// avoidRename returns the setting that keeps the objects of a renamed owner.
func avoidRename(e *effect.Effect) string {
	if e.Cause == effect.Reinstalled {
		return "to keep them, keep the release's releaseName, targetNamespace and storageNamespace; for another chart, " +
			"set upgrade.chartNameChangeStrategy: InPlaceUpdate"
	}
	from, to := e.Held.Owner, e.Next.Owner
	for from.ID == to.ID && from.Parent != nil && to.Parent != nil {
		from, to = from.Parent, to.Parent
	}
	if to.Release != nil {
		return fmt.Sprintf("to keep them, keep the name %s, or first push that HelmRelease with suspend: true", from.ID.Name)
	}
	a := to.Artifact
	isPath := slices.ContainsFunc(a.Content.Paths, func(p config.ResolvedPath) bool { return p.Dir == to.Dir }) && !a.Content.Guessed
	switch {
	case followsSource(from, to):
		return fmt.Sprintf("to keep them, keep the names: give artifact %s flux: {name: %s}", a.Config.Name, from.Source().Name)
	case isPath && a.Config.At.File == "":
		return fmt.Sprintf("to keep them, keep the path %s, or point its Kustomization at %s", from.Dir, to.Dir)
	case isPath:
		return "to keep them, keep the name: " + addPath(a, fmt.Sprintf("{path: %s, name: %s}", to.Dir, from.ID.Name))
	}
	return fmt.Sprintf("to keep them, keep the name %s, or first push that Kustomization with prune: false", from.ID.Name)
}

// followsSource reports whether an owner's name changes only because that of its artifact's source does.
func followsSource(from, to *cluster.Owner) bool {
	old, next := from.Source(), to.Source()
	suffix, isDerived := strings.CutPrefix(to.ID.Name, next.Name)
	return old.Name != next.Name && next == to.Artifact.Config.Flux.Self() && isDerived && from.ID.Name == old.Name+suffix
}

// addPath says how an artifact gets an entry of `paths` and keeps its other paths, since `paths` replaces the default.
func addPath(a *cluster.Artifact, entry string) string {
	if len(a.Config.Paths) > 0 || len(a.Content.Paths) == 1 {
		return fmt.Sprintf("add %s to the paths of artifact %s", entry, a.Config.Name)
	}
	paths, topmost := map[string]bool{}, map[string]bool{}
	for _, p := range a.Content.Paths {
		paths[p.Dir] = true
	}
	for dir := range a.Content.Files.Dirs() {
		if dir != "." && !strings.Contains(dir, "/") {
			topmost[dir] = true
		}
	}
	if maps.Equal(paths, topmost) {
		return fmt.Sprintf(`give artifact %s paths: ["*", %s]`, a.Config.Name, entry)
	}
	return fmt.Sprintf("list all the paths of artifact %s under paths, this one as %s", a.Config.Name, entry)
}
