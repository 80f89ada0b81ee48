package compose

import (
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// EarlierApps finds the apps in files, a version of a that names no paths and
// that next replaces. Another tool may have packed it, with or without a split of
// its own. It returns no directories unless a has a split.
//
// The apps are the paths of next that files has too, and those that next has
// lost. An app that is still a bare file counts as the directory that a's split
// would give it: split has it there, and is files itself when there is none.
func EarlierApps(a config.Artifact, files *tree.Tree, next *Result) (split *tree.Tree, dirs []string) {
	e := earlier{next: next, isPath: map[string]bool{}, manifests: map[string]int{}}
	for _, inc := range a.Include {
		if rename, err := newRenamer(inc.Split); inc.Split.Enabled && err == nil {
			e.splits = append(e.splits, splitAt{path.Clean(inc.ToPath), rename})
		}
	}
	if len(e.splits) == 0 {
		return files, nil
	}
	for _, p := range next.Paths {
		e.isPath[p.Dir] = !next.Guessed
	}
	known := usageOf(files.Files(), next.Parser)
	all := slices.Collect(files.Files())
	for _, f := range all {
		if kustomize.IsScanned(f.Path) {
			for dir := range parents(f.Path) {
				e.manifests[dir]++
			}
		}
	}

	var found apps
	for i, f := range all {
		switch {
		case isHidden(f.Path):
		case kustomize.IsKustomization(f.Path):
			found.left = append(found.left, f.Path)
		case kustomize.IsScanned(f.Path) && !known.holds(f.Path) && !yamldoc.IsBlank(f.Data):
			if at, isApp := e.place(f.Path); isApp {
				all[i].Path, found.made = at, append(found.made, path.Dir(at))
				if at != f.Path {
					found.moved = append(found.moved, f.Path)
				}
			}
		}
	}
	split = files
	if len(found.moved) > 0 {
		// Where a move clashes with a file, the apps that have directories still count.
		if moved, err := tree.New(all); err == nil {
			split = moved
		}
	}

	candidates, _ := found.dirs(split, known)
	kept := maps.Clone(e.isPath)
	for _, dir := range candidates {
		kept[dir] = kept[dir] || next.Guessed || !HasManifests(next.Files, dir)
	}
	maps.DeleteFunc(kept, func(dir string, keep bool) bool { return !keep || !HasManifests(split, dir) })
	return split, slices.Sorted(maps.Keys(kept))
}

// HasManifests reports whether dir holds a YAML file or a kustomization. That decides whether a path still exists:
// a cluster keeps the objects of a directory that `paths` no longer lists, and loses those of one with only a README left.
func HasManifests(files *tree.Tree, dir string) bool {
	for f := range files.Below(dir) {
		if kustomize.IsScanned(f.Path) || kustomize.IsKustomization(f.Path) {
			return true
		}
	}
	return false
}

type splitAt struct {
	root   string
	rename renamer
}

// earlier reads an earlier version's layout in the light of the next one's.
type earlier struct {
	next   *Result
	isPath map[string]bool
	splits []splitAt
	// manifests counts those below each directory.
	manifests map[string]int
}

// place returns where a manifest lies in its app's directory, or false if it
// belongs to no app of a split, or to a path that the next version names.
func (e earlier) place(name string) (string, bool) {
	at, isApp := name, false
	dir := path.Dir(name)
	_, stays := e.next.Files.File(name)
	for _, s := range e.splits {
		if !tree.Within(s.root, name) {
			continue
		}
		target, ok := s.rename(tree.Rel(s.root, name))
		target = path.Join(s.root, target)
		ok = ok && !stays && !e.next.Guessed
		if ok && e.isPath[path.Dir(target)] {
			return target, true
		}
		if app, covered := nearestIn(e.isPath, dir); covered && e.isPath[app] && !tree.Within(app, s.root) {
			return name, false
		}
		ownsDir := dir != s.root && (e.manifests[dir] == 1 || path.Base(dir) == path.Base(stem(name)))
		switch {
		case ok && !ownsDir:
			at, isApp = target, true
		case dir != s.root:
			isApp = true
		}
	}
	return at, isApp
}
