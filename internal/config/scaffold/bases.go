package scaffold

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

var (
	baseNames     = []string{"base", "bases", "common"}
	environmentRE = regexp.MustCompile(`(?i)(^|[-_])(cluster|dev(elopment)?|prod(uction)?|stag(e|ing)|test|qa|uat)\d*($|[-_])`)
)

// planSharedBases looks for a base beside directories for clusters, with no kustomization to join them, as in
// team/bases and team/cluster-a. Each of those directories becomes an artifact, with the base.
func (p *planner) planSharedBases() {
	type family struct {
		base  string
		depth int
	}
	var order []family
	members, byDir := map[family][]string{}, p.looseFiles()
	for base := range p.files.Dirs() {
		if !slices.Contains(baseNames, path.Base(base)) || len(byDir[base]) == 0 && !slices.Contains(p.standalone, base) {
			continue
		}
		dirs := slices.DeleteFunc(slices.Sorted(maps.Keys(byDir)), func(dir string) bool {
			return dir == "." || path.Dir(dir) != path.Dir(base) || isSharedName(path.Base(dir)) || p.claimed[byDir[dir][0]]
		})
		if !p.areAlternatives(dirs, byDir) || !p.shipsWhole(append(dirs, base)) {
			continue
		}
		f := family{path.Base(base), strings.Count(base, "/")}
		if members[f] == nil {
			order = append(order, f)
		}
		members[f] = append(members[f], dirs...)
		for _, dir := range append(dirs, base) {
			for file := range p.files.Below(dir) {
				p.claimed[file.Path] = true
			}
		}
	}
	for _, f := range order {
		if p.addSharing(members[f], f.base) {
			continue
		}
		for _, dir := range members[f] {
			p.add(Shared, dir, entry{includes: withBase(pattern.Escape(dir), f.base)})
		}
	}
}

// areAlternatives reports whether directories are for different clusters, and not different parts of one.
func (s *survey) areAlternatives(dirs []string, byDir map[string][]string) bool {
	var files []string
	isNamedSo := true
	for _, dir := range dirs {
		files, isNamedSo = append(files, byDir[dir]...), isNamedSo && environmentRE.MatchString(path.Base(dir))
	}
	return len(dirs) > 0 && (isNamedSo || s.repeatObjects(files))
}

// shipsWhole reports whether Flux could apply each directory with nothing left out of it.
func (s *survey) shipsWhole(dirs []string) bool {
	for _, dir := range dirs {
		for f := range s.files.Below(dir) {
			if !s.isKustomization(dir) && kustomize.IsYAML(f.Path) && s.unfit(f) != "" {
				return false
			}
		}
		if len(s.barredBelow(dir)) > 0 {
			return false
		}
	}
	return true
}

// addSharing adds one entry for all of dirs, provided that they differ in no more than a team and a cluster.
func (p *planner) addSharing(dirs []string, base string) bool {
	shape := shapeOf(dirs)
	last := len(shape.segments) - 1
	if !slices.Contains(shape.varying, last) {
		shape.varying = append(shape.varying, last)
	}
	if len(shape.varying) > 2 {
		return false
	}
	shape.capture(shape.varying[0], "team")
	shape.capture(last, "cluster")
	each, ok := p.eachOf(shape, "*.y*ml")
	e := entry{layout: Shared, each: each, name: strings.Join(withoutGroupings(shape.segments), "-"), includes: withBase(shape.String(), base)}
	return ok && p.addEach(shape, e)
}

// withBase gives the base a directory of its own, where no file of dir can clash with it.
func withBase(dir, base string) []include {
	return []include{{fromPath: path.Join(path.Dir(dir), base), toPath: base}, {fromPath: dir}}
}
