package compose

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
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
	// blank has the apps' files that hold no object, by the directory that each would have been moved to.
	blank map[string]tree.File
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
	for dir, f := range other.blank {
		a.addBlank(dir, f)
	}
}

func (a *apps) addBlank(dir string, f tree.File) {
	if a.blank == nil {
		a.blank = map[string]tree.File{}
	}
	a.blank[dir] = f
}

// blankApps returns an error for each app that has no directory because its file holds nothing, as a failed generator
// leaves it. A file that no path would apply is no app, nor is one that a kustomization refers to.
func (a *apps) blankApps(spec config.Artifact, t *tree.Tree, parser *yamldoc.Parser) []report.Finding {
	if len(a.blank) == 0 || spec.Check.AllowEmpty {
		return nil
	}
	index, known := spec.PathIndex(), usageOf(t.Files(), parser)
	isPath := func(dir string) bool { return index.Resolve(dir).Declared != nil }
	var faults []report.Finding
	for _, dir := range slices.Sorted(maps.Keys(a.blank)) {
		isApplied := len(spec.Paths) == 0 || isPath(dir) || isPath(".") || slices.ContainsFunc(slices.Collect(parents(dir)), isPath)
		// A later include may have supplied the app, or replaced the file.
		f, ships := t.File(a.blank[dir].Path)
		if isApplied && ships && yamldoc.IsBlank(f.Data) && !t.IsDir(dir) && !known.holds(f.Path) {
			faults = append(faults, blankApp(f))
		}
	}
	return faults
}

func blankApp(f tree.File) report.Finding {
	return report.Findingf(true, report.RuleEmpty, placeOf(f.Origin),
		"this app's file is empty or only comments, so Flux would prune all that it applied from it").
		Fix("check the command that writes it; to remove the app, delete or ignore the file, or set check.allowEmpty")
}

// markApps marks the literal paths that a split also yields. appDirs is sorted.
func markApps(paths []Path, overlays []overlay, appDirs []string) {
	for i, p := range paths {
		_, isApp := slices.BinarySearch(appDirs, p.Dir)
		if p.Literal && isApp && !slices.ContainsFunc(overlays, func(o overlay) bool { return o.dir == p.Dir }) {
			paths[i].Yielded = true
		}
	}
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
