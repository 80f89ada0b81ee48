package builder

import (
	"fmt"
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
func (s Source) missingPath(dir string) report.Finding {
	f := report.Errorf(report.RuleMissingPath, report.Place{}, "path %s is not in %s", dotted(dir), s.name()).Finding
	if s.isFile(dir) {
		f.Message = "path " + dotted(dir) + " is a file, and Flux builds only directories"
		if kustomize.IsKustomization(dir) || !kustomize.IsScanned(dir) {
			return f.Fix("point at its directory, %s", dotted(path.Dir(dir)))
		}
		return f.Fix("set split: true on the include, which gives each file a directory, and point at %s", dotted(stem(dir)))
	}
	if rule, ok := s.hiddenBy(dir); ok {
		f.Message += ": it is hidden by " + rule.String()
		return f.Fix("%s", s.unhide(dir))
	}
	if near, ok := s.Absent[dir]; ok {
		f.Message = "path " + dotted(dir) + " is not in the source"
		if near != "" {
			return f.Fix("did you mean %s?", dotted(near))
		}
		return f.Fix("add the directory, or correct the path, which starts at the source's root")
	}
	if s.isFile(dir+".yaml") || s.isFile(dir+".yml") {
		return f.Fix("set split: true on the include, which moves the file of that name there")
	}
	if near := kustomize.NearestDir(s.Files, dir); near != "" {
		return f.Fix("did you mean %s? paths start at the artifact's root", dotted(near))
	}
	return f.Fix("correct the path, or add %s that puts files there", s.bringer())
}

// missingReference explains why an edge leads to nothing.
func (s Source) missingReference(e kustomize.Edge) (problem, remedy string) {
	missing := "is not in " + s.name()
	if rule, ok := s.hiddenBy(e.Target); ok {
		return missing + ": it is hidden by " + rule.String(), s.unhide(e.Target)
	}
	if near := s.Absent[e.Target]; near != "" {
		return missing, "did you mean " + tree.Rel(e.Base, near) + "?"
	}
	names := slices.Collect(s.Files.Dirs())
	for f := range s.Files.Files() {
		names = append(names, f.Path)
	}
	slices.Sort(names)
	var siblings []string
	for _, name := range names {
		if strings.EqualFold(name, e.Target) {
			right := tree.Rel(e.Base, name)
			return missing + ": it differs in letter case from " + right, "write " + right + "; letter case matters in the cluster"
		}
		if path.Dir(name) == path.Dir(e.Target) {
			siblings = append(siblings, path.Base(name))
		}
	}
	switch near := report.Nearest(path.Base(e.Target), siblings); {
	case near != "":
		return missing, "did you mean " + tree.Rel(e.Base, path.Join(path.Dir(e.Target), near)) + "?"
	case mayBeLiteral(e.Reference):
		return missing, "correct the path; a KEY=value pair belongs under literals"
	case strings.Contains(e.Path, "*"):
		return missing, "list each file: kustomize expands no patterns"
	}
	return missing, "correct the path, remove the entry, or add " + s.bringer() + " that brings it"
}

func (s Source) missingKustomization(dir string) (problem, remedy string) {
	const missing = "is a directory with no kustomization"
	for _, base := range kustomize.KustomizationNames() {
		if rule, ok := s.Hidden[path.Join(dir, base)]; ok {
			return missing + ": its " + base + " is hidden by " + rule.String(), s.unhide(path.Join(dir, base))
		}
	}
	return missing, "add a kustomization.yaml to it, or list its files: Flux generates one only at the top of a path"
}

// unhide returns the remedy for a hidden file. Ignore patterns start at a source's root,
// so the one that brings it back is worked out from the origin of the nearest file.
func (s Source) unhide(name string) string {
	if s.Generated != "" {
		return "give it another name: an ArtifactGenerator drops such files, and no setting keeps them"
	}
	pattern := ignore.Escape(path.Base(name))
	for file := range s.Files.Below(path.Dir(name)) {
		if from, ok := strings.CutSuffix("/"+file.Origin.Path, "/"+tree.Rel(path.Dir(name), file.Path)); ok {
			pattern = "/" + ignore.Escape(path.Join(from, path.Base(name))[min(1, len(from)):])
			break
		}
	}
	return fmt.Sprintf("add %q to the include's ignore list to bring it back", "!"+pattern)
}

// hiddenBy returns the rule that hid name, a file below it, or a link above it.
func (s Source) hiddenBy(name string) (ignore.Rule, bool) {
	for _, hidden := range slices.Sorted(maps.Keys(s.Hidden)) {
		if tree.Within(name, hidden) || tree.Within(hidden, name) {
			return s.Hidden[hidden], true
		}
	}
	return ignore.Rule{}, false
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
