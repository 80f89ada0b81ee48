package scaffold

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// workloads are the kinds that make a file an app.
var workloads = []string{"CronJob", "DaemonSet", "Deployment", flux.KindHelmRelease, "Job", "Pod", "Rollout", "StatefulSet"}

// looseFiles returns, by directory, the unclaimed manifests that no kustomization governs.
func (p *planner) looseFiles() map[string][]string {
	byDir := map[string][]string{}
	for f := range p.files.Files() {
		_, isForeign := p.foreign(f.Path)
		// A kustomization at the root governs only the files beside it, and not the whole repository.
		_, held := outermost(f.Path, func(dir string) bool { return p.isKustomization(dir) && (dir != "." || path.Dir(f.Path) == ".") })
		if !p.claimed[f.Path] && !isForeign && !held && p.unfit(f) == "" {
			byDir[path.Dir(f.Path)] = append(byDir[path.Dir(f.Path)], f.Path)
		}
	}
	return byDir
}

// planLoose makes artifacts of the loose files.
func (p *planner) planLoose() {
	byDir := p.looseFiles()
	dirs := slices.Sorted(maps.Keys(byDir))
	split := map[string]bool{}
	for _, dir := range dirs {
		// An environment with a single app is laid out like those beside it.
		split[dir] = p.areApps(byDir[dir]) && slices.ContainsFunc(dirs, func(other string) bool {
			return (other == dir || dir != "." && path.Dir(other) == path.Dir(dir)) && len(byDir[other]) > 1 && p.areApps(byDir[other])
		})
	}
	for _, dir := range dirs {
		files := byDir[dir]
		if p.claimed[files[0]] {
			continue
		}
		layout := Apps
		if !split[dir] {
			layout = Plain
			var whole []string
			for _, other := range dirs {
				if tree.Within(dir, other) && !split[other] {
					whole = append(whole, byDir[other]...)
				}
			}
			if dir != "." && !p.repeatObjects(whole) {
				files = whole
			}
		}
		p.claim(files)
		p.add(layout, dir, entry{includes: p.looseIncludes(dir, files, split[dir])})
	}
}

// planRoots gives each artifact of one-file apps another that holds their Flux Kustomizations.
// Without it, nothing would make one for a new app, or prune that of a removed one.
func (p *planner) planRoots() {
	apps := slices.DeleteFunc(slices.Clone(p.found), func(f Found) bool { return f.Layout != Apps })
	for _, f := range apps {
		name := "cluster"
		if len(apps) > 1 {
			name = f.Name + "-cluster"
		}
		name = p.uniqueName(name)
		p.entries = append(p.entries, entry{layout: Root, name: name, includes: []include{{sync: f.Name}}})
		p.found = append(p.found, Found{name, Root, f.Dir})
	}
}

// areApps reports whether each file stands alone. Settings beside a workload are
// taken for a part of it, so the two sorts do not mix.
func (s *survey) areApps(files []string) bool {
	all := func(test func(string) bool) bool {
		return !slices.ContainsFunc(files, func(name string) bool { return !test(name) })
	}
	return all(s.holdsApp) || all(s.holdsSettings)
}

// holdsApp reports whether a file has a workload, and is not named after its kind
// as the parts of one app are.
func (s *survey) holdsApp(name string) bool {
	words, objects := strings.Split(slug(path.Base(name)), "-"), s.headers(name)
	return slices.ContainsFunc(objects, func(o kube.Header) bool {
		return slices.Contains(workloads, o.Kind) && (len(objects) > 1 || !slices.Contains(words, strings.ToLower(o.Kind)))
	})
}

// holdsSettings reports whether a file has only namespaced objects of its own name, and no workload.
func (s *survey) holdsSettings(name string) bool {
	stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
	return !slices.ContainsFunc(s.headers(name), func(o kube.Header) bool {
		return o.Name != stem || o.Namespace == "" || slices.Contains(workloads, o.Kind)
	})
}

// repeatObjects reports whether files define one object twice, as two environments do. They then cannot be one build.
func (s *survey) repeatObjects(files []string) bool {
	seen := map[kube.ID]bool{}
	for _, name := range files {
		for _, o := range s.headers(name) {
			if seen[o.ID()] {
				return true
			}
			seen[o.ID()] = true
		}
	}
	return false
}

// looseIncludes takes files from dir, and none of the other YAML there.
func (s *survey) looseIncludes(dir string, files []string, split bool) []include {
	if dir == "." {
		return s.rootIncludes(files, split)
	}
	wanted := map[string]bool{".": true}
	for _, name := range files {
		for ; name != "."; name = path.Dir(name) {
			wanted[name] = true
		}
	}
	rules := s.barredBelow(dir)
	for f := range s.files.Below(dir) {
		name, unwanted := outermost(f.Path, func(name string) bool { return !wanted[name] })
		if unwanted && (kustomize.IsYAML(f.Path) || kustomize.HasObjects(s.parser, f)) {
			rules = append(rules, ignoreRule(name))
		}
	}
	slices.Sort(rules)
	return []include{{fromPath: pattern.Escape(dir), split: split, ignore: slices.Compact(rules)}}
}

// rootIncludes uses globs, since the root holds the rest of a repository too.
func (s *survey) rootIncludes(files []string, split bool) []include {
	entries, _ := s.files.List(".") // a tree always has a root
	others := slices.Sorted(maps.Keys(s.barred))
	for _, e := range entries {
		others = append(others, e.Name)
	}
	var includes []include
	for _, ext := range []string{".yaml", ".yml"} {
		matches := func(name string) bool { return path.Dir(name) == "." && path.Ext(name) == ext }
		if !slices.ContainsFunc(files, matches) {
			continue
		}
		inc := include{fromPath: "*" + ext, split: split}
		for _, name := range others {
			if matches(name) && !slices.Contains(files, name) {
				inc.ignore = append(inc.ignore, ignoreRule(name))
			}
		}
		includes = append(includes, inc)
	}
	return includes
}
