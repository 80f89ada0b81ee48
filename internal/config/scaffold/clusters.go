package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// The files that `flux bootstrap` writes.
const (
	componentsFile = "gotk-components.yaml"
	syncFile       = "gotk-sync.yaml"
)

var fluxVersionRE = regexp.MustCompile(`(?:# Flux Version|app\.kubernetes\.io/version): "?(v2\.\d{1,4}\.\d+)`)

// cluster is a directory from which Flux Kustomizations lead to others.
type cluster struct {
	dir string
	// fluxDir holds Flux's own files, or is "".
	fluxDir string
	// source is what the Kustomizations call this directory tree.
	source string
	// dirs are the paths that are built, and read the files that those builds read.
	dirs, read map[string]bool
	unfollowed []Omission
}

func (p *planner) planClusters() {
	all := p.clusterCandidates()
	for _, c := range all {
		p.follow(c, c.dir, nil)
	}
	for _, c := range all {
		// Of two that reach each other, the first is the cluster.
		isPart := slices.ContainsFunc(all, func(o *cluster) bool {
			return o != c && p.reaches(o, c) && (!p.reaches(c, o) || o.fluxDir != "" || o.dir < c.dir)
		})
		if c.fluxDir != "" || !isPart {
			p.addCluster(c)
		}
	}
}

// reaches reports whether from builds the Flux Kustomizations of to.
func (s *survey) reaches(from, to *cluster) bool {
	if from.dirs[to.dir] {
		return true
	}
	for f := range s.files.Below(to.dir) {
		if from.read[f.Path] && to.read[f.Path] && len(s.fluxSpecs(f.Path)) > 0 {
			return true
		}
	}
	return false
}

// clusterCandidates returns the directories that hold Flux's own, and those whose
// Flux Kustomizations point at directories here.
func (s *survey) clusterCandidates() []*cluster {
	fluxDirs, dirs := map[string]string{}, slices.Clone(s.standalone)
	for f := range s.files.Files() {
		dir := path.Dir(f.Path)
		if base := path.Base(f.Path); base == componentsFile || base == syncFile {
			fluxDirs[path.Dir(dir)] = dir
			dirs = append(dirs, path.Dir(dir))
		} else if _, held := outermost(dir, s.isKustomization); !held && len(s.fluxSpecs(f.Path)) > 0 {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	var all []*cluster
	for _, dir := range slices.Compact(dirs) {
		if _, ok := s.foreign(dir); ok {
			continue
		}
		c := &cluster{dir: dir, fluxDir: fluxDirs[dir], dirs: map[string]bool{}, read: map[string]bool{}}
		if c.source = s.ownSource(c); c.source != "" {
			all = append(all, c)
		}
	}
	return all
}

// ownSource returns the source that stands for this tree: that of Flux's own
// Kustomization, or else the one that most often goes with a path that is here.
func (s *survey) ownSource(c *cluster) string {
	if c.fluxDir != "" {
		if specs := s.fluxSpecs(path.Join(c.fluxDir, syncFile)); len(specs) > 0 {
			return sourceOf(specs[0])
		}
		return "GitRepository/flux-system"
	}
	votes, best := map[string]int{}, ""
	for _, name := range s.reads(c.dir, nil) {
		for _, k := range s.fluxSpecs(name) {
			// The path "." exists in every source, so it proves nothing. An ExternalArtifact is never this tree.
			if k.Dir() == "." || !s.files.IsDir(k.Dir()) ||
				!slices.Contains([]string{"GitRepository", "OCIRepository", "Bucket"}, k.SourceRef.Kind) {
				continue
			}
			if votes[sourceOf(k)]++; votes[sourceOf(k)] > votes[best] {
				best = sourceOf(k)
			}
		}
	}
	return best
}

// follow adds to c the build of dir, and those of the Kustomizations in it.
func (s *survey) follow(c *cluster, dir string, components []string) {
	c.dirs[dir] = true
	for _, name := range s.reads(dir, components) {
		if c.read[name] {
			continue
		}
		c.read[name] = true
		for _, k := range s.fluxSpecs(name) {
			switch {
			case k.SourceRef.Name == "":
			case sourceOf(k) != c.source:
				c.unfollowed = append(c.unfollowed, Omission{name, fmt.Sprintf("ships, but not what it applies from %s", sourceOf(k))})
			case !s.files.IsDir(k.Dir()):
				c.unfollowed = append(c.unfollowed, Omission{name, fmt.Sprintf("ships, but its path %s is not here", k.Dir())})
			default:
				s.follow(c, k.Dir(), k.Components)
			}
		}
	}
}

func (p *planner) addCluster(c *cluster) {
	e := entry{paths: []string{pattern.Escape(c.dir)}, replaces: c.source}
	for _, name := range p.cover(c) {
		inc := include{fromPath: pattern.Escape(name), toPath: name, ignore: p.barredBelow(name)}
		if !p.files.IsDir(name) {
			inc.toPath = path.Dir(name)
			p.claimed[name] = true
		}
		for f := range p.files.Below(name) {
			p.claimed[f.Path] = true
		}
		e.includes = append(e.includes, inc)
	}
	if c.fluxDir != "" {
		f, _ := p.files.File(path.Join(c.fluxDir, componentsFile))
		if m := fluxVersionRE.FindSubmatch(f.Data); m != nil {
			e.fluxVersion = string(m[1])
		}
		e.bootstrap = &bootstrap{toPath: c.dir, namespace: path.Base(c.fluxDir)}
	}
	p.notes = append(p.notes, c.unfollowed...)
	p.add(Cluster, c.dir, e)
}

// cover returns few directories and files, none within another, that hold all that c reads.
func (s *survey) cover(c *cluster) []string {
	taken := maps.Clone(c.dirs)
	for name := range c.read {
		if kustomize.IsKustomization(name) {
			name = path.Dir(name)
		}
		taken[name] = true
	}
	// A directory stands for its entries when all are taken. Children come first.
	dirs := slices.Collect(s.files.Dirs())
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Compare(strings.Count(b, "/"), strings.Count(a, "/")) })
	for _, dir := range dirs {
		entries, _ := s.files.List(dir) // it is one of the tree's own
		if !slices.ContainsFunc(entries, func(e tree.Entry) bool { return !taken[path.Join(dir, e.Name)] }) {
			taken[dir] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(taken)), func(name string) bool {
		top, _ := outermost(name, func(dir string) bool { return taken[dir] })
		return top != name
	})
}
