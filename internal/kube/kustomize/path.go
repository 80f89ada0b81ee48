package kustomize

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// SpecComponents is the Field of the references in a Flux Kustomization's own list of components.
const SpecComponents = "spec.components"

// GraphOfPath returns what Flux reads to build dir, a directory of files, with a spec. The first of its Dirs is dir.
func GraphOfPath(files *tree.Tree, parser *yamldoc.Parser, dir string, spec flux.BuildSpec) *Graph {
	g := NewGraph(files, parser)
	g.built = true
	top := &Dir{Path: dir, Names: KustomizationsIn(files, dir), Top: true}
	if len(top.Names) > 0 {
		g.enter(top)
	} else {
		g.Dirs = append(g.Dirs, top)
		for _, name := range Scan(files, dir) {
			g.Follow(top, Edge{Reference: Reference{Kind: RefResource, Field: "resources", Path: "./" + tree.Rel(dir, name)}, Base: dir})
		}
	}
	for i, component := range spec.Components {
		ref := Reference{Kind: RefComponent, Field: SpecComponents, Path: component}
		ref.Remote = gitURL.MatchString(component) || strings.HasPrefix(component, "gh:")
		target := path.Join(dir, component)
		if !spec.IgnoreMissingComponents || ref.Remote || path.IsAbs(component) || files.IsDir(target) || g.isFile(target) {
			g.Follow(top, Edge{Reference: ref, Index: i, Base: dir})
		}
	}
	return g
}

// Scan lists what Flux builds where there is no kustomization: the YAML files below dir, and the directories that have
// a kustomization of their own, which it does not enter.
func Scan(files *tree.Tree, dir string) []string {
	entries, _ := files.List(dir) // a directory that is missing has none
	var found []string
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		isDir := entry.Kind == tree.KindDir
		switch {
		case isDir && len(KustomizationsIn(files, name)) == 0:
			found = append(found, Scan(files, name)...)
		case isDir || IsScanned(name):
			found = append(found, name)
		}
	}
	return found
}

// Standalone returns, sorted, the directories whose kustomization is no Component and is referred to by no other.
// Of kustomizations that refer only to each other, it returns one.
func (g *Graph) Standalone() []string {
	referred, leadsTo := map[string]bool{}, map[string][]string{}
	var dirs []string
	for _, d := range g.Dirs {
		if !d.Kustomization.Component {
			dirs = append(dirs, d.Path)
		}
		for _, e := range d.Edges {
			if e.Kind.MayBeKustomization() && e.Leads != ToRemote && e.Leads != ToOutside && e.Target != d.Path {
				referred[e.Target], leadsTo[d.Path] = true, append(leadsTo[d.Path], e.Target)
			}
		}
	}
	reached := map[string]bool{}
	var reach func(dir string)
	reach = func(dir string) {
		if !reached[dir] {
			reached[dir] = true
			for _, target := range leadsTo[dir] {
				reach(target)
			}
		}
	}
	for dir := range leadsTo {
		if !referred[dir] {
			reach(dir)
		}
	}
	slices.Sort(dirs)
	var standalone []string
	for _, dir := range slices.Compact(dirs) {
		if !referred[dir] || !reached[dir] {
			standalone = append(standalone, dir)
			reach(dir)
		}
	}
	return standalone
}

// HasObjects reports whether f is a YAML or JSON file, other than a kustomization, that holds a Kubernetes object.
func HasObjects(parser *yamldoc.Parser, f tree.File) bool {
	if !IsManifest(f.Path) || IsKustomization(f.Path) {
		return false
	}
	return slices.ContainsFunc(parser.Parse(f.Data).Objects(), func(n *yaml.Node) bool {
		h := kube.HeaderOf(n)
		return h.APIVersion != "" && h.Kind != "" && h.Name != "" && h.Group() != Group
	})
}
