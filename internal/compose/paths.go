package compose

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// findPaths sets r.Paths from the finished r.Files, to which it may add empty directories.
func (r *Result) findPaths(a config.Artifact, found apps, overlays []overlay) error {
	r.IsLibrary = a.IsLibrary()
	if r.IsLibrary {
		r.Faults = found.blankApps(a, r.Files, r.Parser)
		return nil
	}
	if err := r.declaredPaths(a, found); err != nil {
		return err
	}
	// Where `paths` is given, the apps of a split only decide the names of its literal entries.
	namesNeedApps := a.Defaults.StableNames && slices.ContainsFunc(r.Paths, func(p Path) bool { return p.Literal && !p.Yielded })
	var dirs []string
	var warnings []report.Finding
	if len(found.made)+len(found.left) > 0 && (len(a.Paths) == 0 || namesNeedApps) {
		known := usageOf(r.Files.Files(), r.Parser)
		if err := known.pastLimit(); err != nil {
			return err
		}
		dirs, warnings = found.dirs(r.Files, known)
	}
	if len(a.Paths) == 0 {
		r.Paths, r.Warnings = defaultPaths(overlays, dirs), append(r.Warnings, warnings...)
	} else {
		markApps(r.Paths, overlays, dirs)
	}
	r.Faults = found.blankApps(a, r.Files, r.Parser)
	// Flux applies a bootstrap's directory whether or not it is listed.
	if inc := a.Bootstrap(); inc != nil && !slices.ContainsFunc(r.Paths, func(p Path) bool { return p.Dir == inc.ToPath }) {
		own := a.PathIndex().Resolve(inc.ToPath)
		own.Literal = true
		r.Paths = append(r.Paths, own)
	}
	r.warnNested(a.Of("paths"))
	if len(a.Paths) == 0 && len(r.Paths) == 0 {
		r.Paths, r.Guessed = []Path{{Dir: ".", Literal: true}}, true
	}
	return nil
}

// declaredPaths lists each directory that `paths` names once, in the order in which they are first named.
func (r *Result) declaredPaths(a config.Artifact, found apps) error {
	var errs []error
	index, listed := a.PathIndex(), map[string]bool{}
	for i := range a.Paths {
		declared := &a.Paths[i]
		dirs, isLiteral, err := r.dirsOf(a, declared)
		if err != nil && isLiteral && found.blank[dirs[0]].Path != "" {
			err = &report.Error{Finding: blankApp(found.blank[dirs[0]])}
		}
		errs = append(errs, err)
		for _, dir := range dirs {
			resolved := index.Resolve(dir)
			if !listed[dir] {
				listed[dir] = true
				r.Paths = append(r.Paths, resolved)
			}
			hasSettings := declared.Has("name") || declared.Has("spec")
			if isLiteral && hasSettings && resolved.Declared != declared {
				errs = append(errs, report.Errorf(report.RuleConfig, declared.Of("path"),
					"path %q is listed on line %d too", dir, resolved.Declared.At.Line).
					Fix("join the two entries; to apply a directory twice, include it under two toPaths"))
			}
		}
	}
	return errors.Join(errs...)
}

// dirsOf returns the directories that one entry of `paths` names. A literal one is returned even if it is missing.
func (r *Result) dirsOf(a config.Artifact, declared *config.Path) (dirs []string, isLiteral bool, err error) {
	p, err := pattern.Parse(declared.Path)
	if err != nil {
		return nil, false, report.Errorf(report.RuleConfig, declared.Of("path"), "paths: %w", err)
	}
	if dir, ok := p.Literal(); ok {
		return []string{dir}, true, r.requireDir(a, dir, declared.Of("path"))
	}
	dirs, err = r.matchDirs(p, declared, a.Check.AllowEmpty)
	return dirs, false, err
}

const pathIsFileRemedy = "name a directory: split: true on the include gives each file one of its own"

func (r *Result) matchDirs(p *pattern.Pattern, declared *config.Path, allowEmpty bool) ([]string, error) {
	var matches []string
	for dir := range r.Files.Dirs() {
		if _, ok := p.Match(dir, true); ok {
			matches = append(matches, dir)
		}
	}
	if len(matches) > 0 {
		return matches, nil
	}
	at := declared.Of("path")
	for f := range r.Files.Files() {
		if _, ok := p.Match(f.Path, false); ok && !allowEmpty {
			return nil, report.Errorf(report.RuleMissingPath, at,
				"path %q matches only files, such as %s, and a Flux Kustomization needs a directory", declared.Path, f.Path).
				Fix(pathIsFileRemedy)
		}
	}
	err := report.Errorf(report.RuleMissingPath, at, "path %q matches no directory in the artifact", declared.Path).
		Fix("correct the pattern, which starts at the artifact's root and not at the source's")
	if allowEmpty {
		r.Warnings = append(r.Warnings, report.Warningf(report.RuleEmpty, at, "%s", err.Message))
		return nil, nil
	}
	return nil, err
}

// requireDir fails unless dir is a directory of the artifact, or may be made an empty one.
func (r *Result) requireDir(a config.Artifact, dir string, at report.Place) error {
	if r.Files.IsDir(dir) {
		return nil
	}
	if f, ok := r.Files.File(dir); ok {
		return report.Errorf(report.RuleMissingPath, at, "path %q is a file, from %s, and a Flux Kustomization needs a directory", dir, f.Origin).
			Fix(pathIsFileRemedy)
	}
	missing := r.explainMissing(dir, at)
	if !a.Check.AllowEmpty {
		return missing
	}
	if err := checkDestination(dir); err != nil {
		return report.Errorf(report.RuleMissingPath, at, "path %q cannot be made: %w", dir, err).Fix("choose another directory")
	}
	with, err := tree.New(slices.Collect(r.Files.Files()), append(slices.Collect(r.Files.Dirs()), dir)...)
	if err != nil {
		return report.Errorf(report.RuleMissingPath, at, "path %q cannot be made: %w", dir, err).Fix("choose another directory")
	}
	r.Files = with
	r.Warnings = append(r.Warnings, report.Warningf(report.RuleEmpty, at,
		"%s; it ships as an empty directory, so Flux prunes all that it applied from there", missing.Message).
		Fix("if that is not meant: %s", missing.Remedy))
	return nil
}

func (r *Result) explainMissing(dir string, at report.Place) *report.Error {
	for _, name := range slices.Sorted(maps.Keys(r.Hidden)) {
		if tree.Within(dir, name) || tree.Within(name, dir) {
			return report.Errorf(report.RuleMissingPath, at, "path %q is not in the artifact: %s is hidden by %s", dir, name, r.Hidden[name]).
				Fix("remove that rule, or bring the files back with a !pattern in the include's ignore list")
		}
	}
	missing := report.Errorf(report.RuleMissingPath, at, "path %q is not in the artifact", dir)
	for _, ext := range []string{".yaml", ".yml"} {
		if _, ok := r.Files.File(dir + ext); ok {
			return missing.Fix("set split: true on the include, which moves %s there", dir+ext)
		}
	}
	if near := kustomize.NearestDir(r.Files, dir); near != "" {
		return missing.Fix("did you mean %q? paths start at the artifact's root", near)
	}
	return missing.Fix("name a directory from the artifact's root, where the contents of fromPath land in toPath")
}

// warnNested reports each path whose objects a path above it applies as well.
func (r *Result) warnNested(at report.Place) {
	isPath := map[string]bool{}
	applied := map[string]map[string]bool{}
	for _, p := range r.Paths {
		isPath[p.Dir] = true
	}
	for _, p := range r.Paths {
		for outer := p.Dir; outer != "."; {
			outer = path.Dir(outer)
			if isPath[outer] && applied[outer] == nil {
				applied[outer] = r.appliedBy(outer)
			}
			if applied[outer][p.Dir] {
				r.Warnings = append(r.Warnings, report.Warningf(report.RuleNestedPath, at,
					"path %q also applies the objects of path %q, so two Flux Kustomizations would own them", outer, p.Dir).
					Fix("list only one of them under paths, or move one out of the other"))
				break
			}
		}
	}
}

// appliedBy returns the resources that Flux reads when it builds dir, and the directories that hold them.
func (r *Result) appliedBy(dir string) map[string]bool {
	applied := map[string]bool{}
	for _, d := range kustomize.GraphOfPath(r.Files, r.Parser, dir, flux.BuildSpec{}).Dirs {
		for _, e := range d.Edges {
			if e.Kind != kustomize.RefResource || d.ConfigsFor != "" || e.Leads == kustomize.ToRemote || e.Leads == kustomize.ToOutside {
				continue
			}
			applied[e.Target] = true
			for above := range parents(e.Target) {
				applied[above] = true
			}
		}
	}
	return applied
}
