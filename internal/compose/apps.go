package compose

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// apps is what splits learned about where an artifact's apps are.
type apps struct {
	// made is the directories that files were moved to.
	made []string
	// moved is the paths that those files had before.
	moved []string
	// left is the files that stayed where they were, hidden ones aside.
	left []string
}

// wronglyMoved returns the moved files that a kustomization of another include refers to.
func (a *apps) wronglyMoved(laid *layout) map[string]bool {
	stay := map[string]bool{}
	if len(a.moved) > 0 {
		referred := usageOf(maps.Values(laid.files), laid.parser).referred
		for _, name := range a.moved {
			if len(referred[name]) > 0 {
				stay[name] = true
			}
		}
	}
	return stay
}

func (a *apps) add(other apps) {
	a.made = append(a.made, other.made...)
	a.moved = append(a.moved, other.moved...)
	a.left = append(a.left, other.left...)
}

// dirs returns the app directories in t, sorted: those that a split made, the
// topmost kustomizations that stand alone, and the topmost directories of plain
// manifests. It warns about each manifest that is left beside them.
func (a *apps) dirs(t *tree.Tree, known usage) ([]string, []report.Finding) {
	found := map[string]bool{}
	addTopmost := func(dirs []string) {
		slices.SortFunc(dirs, func(a, b string) int { return cmp.Compare(depth(a), depth(b)) })
		for _, dir := range dirs {
			if _, covered := nearestIn(found, dir); !covered {
				found[dir] = true
			}
		}
	}

	var kustomized []string
	var loose []tree.File
	for _, name := range a.left {
		// A later include may have replaced the file's directory.
		f, ok := t.File(name)
		dir := path.Dir(name)
		switch {
		case !ok:
		case kustomize.IsKustomization(name):
			if !known.dirs[dir].Kustomization.Component && len(known.referred[dir]) == 0 {
				kustomized = append(kustomized, dir)
			}
		case kustomize.IsScanned(name) && !known.holds(name):
			loose = append(loose, f)
		}
	}
	addTopmost(kustomized)
	for _, dir := range a.made {
		if t.IsDir(dir) && len(known.referred[dir]) == 0 {
			found[dir] = true
		}
	}

	// Flux scans a plain directory to any depth, so one that has another app or a
	// kustomization's files below it cannot be a path.
	shared := map[string]bool{}
	claimed := slices.Collect(maps.Keys(found))
	claimed = slices.AppendSeq(claimed, maps.Keys(known.dirs))
	claimed = slices.AppendSeq(claimed, maps.Keys(known.referred))
	for _, name := range claimed {
		shared["."] = true
		for dir := range parents(name) {
			shared[dir] = true
		}
	}
	var plain []string
	for _, f := range loose {
		if dir := path.Dir(f.Path); !shared[dir] {
			plain = append(plain, dir)
		}
	}
	addTopmost(plain)

	var warnings []report.Finding
	for _, f := range loose {
		if _, covered := nearestIn(found, f.Path); !covered && len(found) > 0 {
			warnings = append(warnings, report.Warningf(report.RuleUnreached, placeOf(f.Origin),
				"split leaves %s outside every app directory, so no path applies it", f.Path).
				Fix("move it into a directory, make split.from match it, or list the directories under paths"))
		}
	}
	return slices.Sorted(maps.Keys(found)), warnings
}

// defaultPaths merges the overlays and the sorted app directories in include order.
func defaultPaths(overlays []overlay, appDirs []string) []Path {
	var paths []Path
	listed := map[string]bool{}
	add := func(dir string) {
		if !listed[dir] {
			listed[dir] = true
			paths = append(paths, Path{Dir: dir, Literal: slices.ContainsFunc(overlays, func(o overlay) bool { return o.dir == dir })})
		}
	}
	for _, o := range overlays {
		earlier := map[string]bool{}
		for _, name := range slices.Concat(o.after.made, o.after.left) {
			earlier[name] = true
			for dir := range parents(name) {
				earlier[dir] = true
			}
		}
		for _, dir := range appDirs {
			if earlier[dir] {
				add(dir)
			}
		}
		add(o.dir)
	}
	for _, dir := range appDirs {
		add(dir)
	}
	return paths
}
