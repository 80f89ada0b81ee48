// Package diagnose walks what Flux would read to build a path of an artifact,
// and reports every problem with those files where a person would mend it.
// kustomize itself stops at the first one. The package does no I/O.
//
// It reports only what makes Flux fail. What depends on the result of a patch
// or a transformer is left to the real build. Findings name keys, kinds, names
// and paths, and never quote another value or the text of a library's error.
package diagnose

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Artifact is a tree under examination. It is safe for concurrent use, and
// parses a file once however many paths reach it.
type Artifact struct {
	files  *tree.Tree
	hidden map[string]ignore.Rule
	parsed map[string]parsers
	limits limit.Limits
}

// parsers read one file, on demand, in each role that it may have.
type parsers struct {
	objects       func() *objectFile
	kustomization func() *kustomization
}

// New prepares files for examination. hidden maps the path that a file would
// have had in the artifact to the rule that kept it out.
func New(files *tree.Tree, hidden map[string]ignore.Rule, limits limit.Limits) *Artifact {
	a := &Artifact{files: files, hidden: hidden, limits: limits, parsed: make(map[string]parsers, files.Len())}
	for f := range files.Files() {
		a.parsed[f.Path] = parsers{
			objects:       sync.OnceValue(func() *objectFile { return parseObjects(f.Data, limits) }),
			kustomization: sync.OnceValue(func() *kustomization { return parseKustomization(f.Data, limits) }),
		}
	}
	return a
}

// Options is the part of a Flux Kustomization's spec that changes what is read.
type Options struct {
	// Components are relative to the path.
	Components              []string
	IgnoreMissingComponents bool
	// At is where the path or the spec was written.
	At report.Place
}

// Result is what Path found.
type Result struct {
	// Read is every file that the build reads, as far as can be told even when
	// it fails, sorted.
	Read []string
	// Skipped is the manifests that Flux's scan passes over because of their
	// extension, sorted. They have no finding.
	Skipped  []string
	Findings []report.Finding
}

// Path examines the build of dir, which is read as Flux reads spec.path: it
// starts at the artifact's root and cannot climb above it.
func (a *Artifact) Path(dir string, o Options) Result {
	dir = cmp.Or(path.Clean("/" + dir)[1:], ".")
	if !a.files.IsDir(dir) {
		return Result{Findings: []report.Finding{a.missingPath(dir, o.At)}}
	}
	w := &walk{Artifact: a, read: map[string]bool{}, entered: map[visit]bool{}}
	w.root(dir, o)
	return Result{
		Read:     slices.Sorted(maps.Keys(w.read)),
		Skipped:  w.skipped,
		Findings: report.Tidy(w.findings),
	}
}

// Standalone returns, sorted, the directories whose kustomization is no
// Component and is referred to by no other, and one of each cycle.
func (a *Artifact) Standalone() []string {
	var dirs []string
	used, uses := map[string]bool{}, map[string][]string{}
	for f := range a.files.Files() {
		if !kustomize.IsKustomization(f.Path) {
			continue
		}
		dir, k := path.Dir(f.Path), a.parsed[f.Path].kustomization()
		if !k.component {
			dirs = append(dirs, dir)
		}
		for _, ref := range k.nested().references {
			if target, ok := manifest.Target(ref, dir); ok && ref.Kind.MayBeKustomization() && target != dir {
				used[target], uses[dir] = true, append(uses[dir], target)
			}
		}
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	standalone := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return used[dir] })
	reached := map[string]bool{}
	var reach func(dir string)
	reach = func(dir string) {
		if !reached[dir] {
			reached[dir] = true
			for _, target := range uses[dir] {
				reach(target)
			}
		}
	}
	for dir := range uses {
		if !used[dir] {
			reach(dir)
		}
	}
	for _, dir := range dirs {
		if used[dir] && !reached[dir] {
			standalone = append(standalone, dir)
			reach(dir)
		}
	}
	slices.Sort(standalone)
	return standalone
}

// IsManifest reports whether name is a YAML or JSON file, other than a
// kustomization, that holds an object with apiVersion, kind and metadata.name.
func (a *Artifact) IsManifest(name string) bool {
	if !a.isFile(name) || !kustomize.IsManifest(name) || kustomize.IsKustomization(name) {
		return false
	}
	return slices.ContainsFunc(a.parsed[name].objects().objects, func(o object) bool {
		return o.apiVersion != "" && o.name != "" && path.Dir(o.apiVersion) != kustomizeGroup
	})
}

// Place returns where a person would edit that line of the artifact's file
// name. A generated file goes by its name in the artifact.
func (a *Artifact) Place(name string, line int) report.Place {
	f, _ := a.files.File(name)
	return report.Place{Source: f.Origin.Source, File: cmp.Or(f.Origin.Path, name), Line: line}
}

func (a *Artifact) isFile(name string) bool {
	_, ok := a.parsed[name]
	return ok
}

func failure(at report.Place, format string, args ...any) report.Finding {
	return report.Errorf(report.RuleBuild, at, format, args...).Finding
}
