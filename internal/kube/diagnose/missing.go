package diagnose

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// missingPath explains why dir is no directory of the artifact.
func (a *Artifact) missingPath(dir string, at report.Place) report.Finding {
	f := report.Errorf(report.RuleMissingPath, at, "path %s is not in the artifact", dotted(dir)).Finding
	if a.isFile(dir) {
		f.Message = "path " + dotted(dir) + " is a file, and Flux builds only directories"
		if kustomize.IsKustomization(dir) || !kustomize.IsScanned(dir) {
			return f.Fix("point at its directory, %s", dotted(path.Dir(dir)))
		}
		return f.Fix("set split: true on the include, which gives each file a directory, and point at %s", dotted(stem(dir)))
	}
	if rule, ok := a.hiddenBy(dir); ok {
		f.Message += ": it is hidden by " + rule.String()
		return a.unhide(f, dir)
	}
	if a.isFile(dir+".yaml") || a.isFile(dir+".yml") {
		return f.Fix("set split: true on the include, which moves the file of that name there")
	}
	if near := a.nearestDir(dir); near != "" {
		return f.Fix("did you mean %s? paths start at the artifact's root", dotted(near))
	}
	return f.Fix("correct the path, or add an include that puts files there")
}

func (a *Artifact) nearestDir(dir string) string {
	// The usual mistake is to write the path that the directory has in its source.
	for f := range a.files.Files() {
		if rest, ok := strings.CutPrefix(f.Origin.Path, dir+"/"); ok {
			if landed, ok := strings.CutSuffix("/"+f.Path, "/"+rest); ok {
				return path.Clean("." + landed)
			}
		}
	}
	guesses := []string{stem(dir)}
	for _, rest, ok := strings.Cut(dir, "/"); ok; _, rest, ok = strings.Cut(rest, "/") {
		guesses = append(guesses, rest)
	}
	if i := slices.IndexFunc(guesses, a.files.IsDir); i >= 0 {
		return guesses[i]
	}
	dirs := slices.Collect(a.files.Dirs())
	if i := slices.IndexFunc(dirs, func(d string) bool { return strings.HasSuffix(d, "/"+dir) }); i >= 0 {
		return dirs[i]
	}
	return report.Nearest(dir, dirs)
}

// missingReference explains why ref names nothing from dir.
func (a *Artifact) missingReference(dir string, ref kustomize.Reference, at report.Place) report.Finding {
	target := path.Join(dir, ref.Path)
	f := failure(at, "%s is not in the artifact", describe(ref))
	if rule, ok := a.hiddenBy(target); ok {
		f.Message += ": it is hidden by " + rule.String()
		return a.unhide(f, target)
	}
	names := slices.Concat(slices.Collect(a.files.Dirs()), slices.Collect(maps.Keys(a.parsed)))
	slices.Sort(names)
	var siblings []string
	for _, name := range names {
		if strings.EqualFold(name, target) {
			f.Message += ": it differs in letter case from " + tree.Rel(dir, name)
			return f.Fix("write %s; letter case matters in the cluster", tree.Rel(dir, name))
		}
		if path.Dir(name) == path.Dir(target) {
			siblings = append(siblings, path.Base(name))
		}
	}
	if near := report.Nearest(path.Base(target), siblings); near != "" {
		return f.Fix("did you mean %s?", tree.Rel(dir, path.Join(path.Dir(target), near)))
	}
	switch {
	case mayBeLiteral(ref):
		return f.Fix("correct the path; a KEY=value pair belongs under literals")
	case strings.Contains(ref.Path, "*"):
		return f.Fix("list each file: kustomize expands no patterns")
	}
	return f.Fix("correct the path, remove the entry, or add an include that brings it")
}

func (a *Artifact) missingKustomization(ref kustomize.Reference, dir string, at report.Place) report.Finding {
	f := failure(at, "%s is a directory with no kustomization", describe(ref))
	for _, base := range kustomize.KustomizationNames() {
		if rule, ok := a.hidden[path.Join(dir, base)]; ok {
			f.Message += ": its " + base + " is hidden by " + rule.String()
			return a.unhide(f, path.Join(dir, base))
		}
	}
	return f.Fix("add a kustomization.yaml to it, or list its files: Flux generates one only at the top of a path")
}

// hiddenBy returns the rule that hid name, a file below it, or a link above it.
func (a *Artifact) hiddenBy(name string) (ignore.Rule, bool) {
	for _, hidden := range slices.Sorted(maps.Keys(a.hidden)) {
		if tree.Within(name, hidden) || tree.Within(hidden, name) {
			return a.hidden[hidden], true
		}
	}
	return ignore.Rule{}, false
}

// unhide gives f the pattern that brings name back. Patterns start at a
// source's root, so it is worked out from the origin of the nearest file.
func (a *Artifact) unhide(f report.Finding, name string) report.Finding {
	pattern := ignore.Escape(path.Base(name))
	for file := range a.files.Below(path.Dir(name)) {
		if from, ok := strings.CutSuffix("/"+file.Origin.Path, "/"+tree.Rel(path.Dir(name), file.Path)); ok {
			pattern = "/" + ignore.Escape(path.Join(from, path.Base(name))[min(1, len(from)):])
			break
		}
	}
	return f.Fix("add %q to the include's ignore list to bring it back", "!"+pattern)
}

// strayHint says what a YAML file that holds no object seems to be.
func strayHint(name string) string {
	switch base := strings.ToLower(stem(path.Base(name))); {
	case base == "chart":
		return " (it looks like a Helm chart's metadata)"
	case strings.Contains(base, "values"):
		return " (it looks like Helm values)"
	case base == "kustomization" && !kustomize.IsKustomization(name):
		return " (a kustomization must be named kustomization.yaml, in lower case)"
	}
	return ""
}

// dotted writes a directory as a Flux Kustomization's path.
func dotted(dir string) string {
	if dir == "." {
		return "./"
	}
	return "./" + dir
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
