// Package kustomize reads the files that kustomize reads: it knows their names, and what a kustomization refers to.
// It does no I/O. The package below it runs the builds.
package kustomize

import (
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Group is the API group of kustomize's own configuration.
const Group = "kustomize.config.k8s.io"

// KustomizationNames returns the file names that make a directory a
// kustomization, in the order in which Flux looks for them.
func KustomizationNames() []string {
	return []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
}

// IsKustomization reports whether the last element of name is one of KustomizationNames.
func IsKustomization(name string) bool {
	return slices.Contains(KustomizationNames(), path.Base(name))
}

// KustomizationsIn returns the kustomization files of dir. Flux reads the first.
func KustomizationsIn(files Files, dir string) []string {
	var names []string
	for _, base := range KustomizationNames() {
		if f, ok := files.File(path.Join(dir, base)); ok {
			names = append(names, f.Path)
		}
	}
	return names
}

// IsScanned reports whether Flux picks the file up in a directory that has no
// kustomization. It passes over .json and .YAML.
func IsScanned(name string) bool {
	ext := path.Ext(name)
	return ext == ".yaml" || ext == ".yml"
}

// IsYAML reports whether name is that of a YAML file, in any letter case.
func IsYAML(name string) bool {
	return IsScanned(strings.ToLower(name)) || IsKustomization(name)
}

// IsManifest reports whether name is that of a YAML or JSON file.
func IsManifest(name string) bool {
	return IsYAML(name) || strings.EqualFold(path.Ext(name), ".json")
}

// NearestDir returns the directory of files that a Kustomization's path, which names none, probably means, or "".
func NearestDir(files *tree.Tree, dir string) string {
	// The usual mistake is to write the path that the directory has in its source.
	for f := range files.Files() {
		if rest, ok := strings.CutPrefix(f.Origin.Path, dir+"/"); ok {
			if landed, ok := strings.CutSuffix("/"+f.Path, "/"+rest); ok {
				return path.Clean("." + landed)
			}
		}
	}
	guesses := []string{strings.TrimSuffix(dir, path.Ext(dir))}
	for _, rest, ok := strings.Cut(dir, "/"); ok; _, rest, ok = strings.Cut(rest, "/") {
		guesses = append(guesses, rest)
	}
	if i := slices.IndexFunc(guesses, files.IsDir); i >= 0 {
		return guesses[i]
	}
	dirs := slices.Collect(files.Dirs())
	if i := slices.IndexFunc(dirs, func(d string) bool { return strings.HasSuffix(d, "/"+dir) }); i >= 0 {
		return dirs[i]
	}
	return report.Nearest(dir, dirs)
}
