package scaffold

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster/reach"
	fluxrender "github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// evidence is how sure it is that a cluster starts at a directory.
type evidence int

const (
	// holdsKustomizations is true of many directories that are only a part of a cluster, or of none.
	holdsKustomizations evidence = iota
	// holdsItsRoot means that the Kustomization which applies the directory lies in it, or in what it leads to.
	holdsItsRoot
	// bootstrapped means that the root is Flux's own.
	bootstrapped
)

// isFluxOwn reports whether `flux bootstrap` or Flux Operator makes a root.
func isFluxOwn(root reach.Root) bool {
	return root.Instance != nil || root.ID.Name == config.DefaultNamespace || path.Base(root.At.File) == fluxrender.SyncFile
}

// candidates returns the directories that are worth following, the likeliest first.
func (p *planner) candidates() []*cluster {
	byDir := map[string]*cluster{}
	add := func(dir string, e evidence) {
		if _, isForeign := p.foreign(dir); isForeign {
			return
		}
		if byDir[dir] == nil {
			byDir[dir] = &cluster{dir: dir, top: p.reads(dir)}
		}
		byDir[dir].evidence = max(byDir[dir].evidence, e)
	}
	hasOwnRoot := map[string]bool{}
	for _, root := range reach.Roots(p.files.Files(), p.parser) {
		if _, isForeign := p.foreign(root.At.File); isForeign {
			continue
		}
		// Every source has the directory ".", and a patch that leaves the path out seems to point there.
		exists := p.files.IsDir(root.Dir) && (root.Dir != "." || strings.Count(root.At.File, "/") <= 1)
		switch {
		case isFluxOwn(root):
			hasOwnRoot[root.At.File] = true
			if exists {
				add(root.Dir, bootstrapped)
			} else if root.Dir != "" && root.Dir != "." && !strings.Contains(root.Dir, "${") {
				reason := "it starts a cluster at " + root.Dir + ", which is not here; run init where that path starts"
				p.notes = append(p.notes, Omission{root.At.File, reason})
			}
		case exists && root.Dir != "." && tree.Within(root.Dir, root.At.File):
			add(root.Dir, holdsKustomizations)
		}
	}
	for _, dir := range p.standalone {
		add(dir, holdsKustomizations)
	}
	byCluster := map[string][]string{}
	for f := range p.files.Files() {
		dir := path.Dir(f.Path)
		// Until `flux bootstrap` has run, its file may be empty.
		if path.Base(f.Path) == fluxrender.SyncFile && !hasOwnRoot[f.Path] {
			add(path.Dir(dir), bootstrapped)
		}
		if _, held := outermost(dir, p.isKustomization); !held && p.countKustomizations(f.Path) > 0 {
			add(dir, holdsKustomizations)
			if above, ok := outermost(path.Dir(dir), isInClusters); ok && !slices.Contains(byCluster[above], dir) {
				byCluster[above] = append(byCluster[above], dir)
			}
		}
	}
	// clusters/prod/apps and clusters/prod/infra are one cluster, and clusters/eu/dev and clusters/eu/prod are two.
	for above, dirs := range byCluster {
		manifests := slices.DeleteFunc(p.reads(above), kustomize.IsKustomization)
		if len(dirs) > 1 && !p.repeatObjects(manifests) && !environmentRE.MatchString(path.Base(dirs[0])) {
			add(above, holdsKustomizations)
		}
	}

	for dir, c := range byDir {
		c.size = p.countKustomizations(c.top...)
		c.readsOwnRoot = slices.ContainsFunc(c.top, func(name string) bool { return hasOwnRoot[name] })
		if c.size == 0 && c.evidence != bootstrapped {
			delete(byDir, dir)
		}
	}
	return slices.SortedFunc(maps.Values(byDir), likeliestFirst)
}

func likeliestFirst(a, b *cluster) int {
	return cmp.Or(cmp.Compare(b.evidence, a.evidence), cmp.Compare(b.size, a.size), cmp.Compare(a.dir, b.dir))
}

// isInClusters reports whether a directory's parent is named for holding clusters.
func isInClusters(dir string) bool { return path.Base(path.Dir(dir)) == "clusters" }

// mayHave reports whether a Kustomization's path may mean a directory here. Every source has ".", so that proves nothing.
func (s *survey) mayHave(dir string) bool {
	if len(flux.VariablesIn(dir)) > 0 {
		return len(s.meanings(dir)) > 0
	}
	return dir != "." && s.files.IsDir(dir)
}
