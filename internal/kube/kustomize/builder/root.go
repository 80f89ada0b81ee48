package builder

import (
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// writeRoot makes the kustomization that Flux puts at its path before a build:
// the one that is there, read leniently, or else a list of what a scan finds.
func (p *plan) writeRoot(spec flux.BuildSpec) error {
	k := types.Kustomization{TypeMeta: types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind}}
	name := path.Join(p.dir, kustomize.KustomizationNames()[0])
	if found := kustomize.KustomizationsIn(p.fs.tree, p.dir); len(found) > 0 {
		name = found[0]
		data, _ := p.fs.read(name)
		if p.parseKustomization(name, data) == nil {
			return p.err()
		}
		if err := k8syaml.Unmarshal(data, &k); err != nil {
			return invalidKustomization(name, p.written[name], err)
		}
		// Flux's way to get an empty kustomization past kustomize. It shows in
		// the objects that generators, bases and components yield.
		if len(k.Resources) == 0 {
			k.BuildMetadata = []string{types.OriginAnnotations}
		}
	} else if k.Resources = p.scan(p.dir); len(k.Resources) == 0 {
		k.Namespace = "_placeholder"
	}

	overlay(spec, &k)
	for i, component := range spec.Components {
		if path.IsAbs(component) || gitURL.MatchString(component) || strings.HasPrefix(component, "gh:") {
			return place{}.fault(fmt.Sprintf("spec.components[%d] is not a local, relative path", i),
				"put the component in the artifact, and give its path from spec.path")
		}
		if !spec.IgnoreMissingComponents || p.fs.has(path.Join(p.dir, component)) {
			k.Components = append(k.Components, component)
		}
	}
	data, err := k8syaml.Marshal(k)
	if err != nil {
		return invalidKustomization(name, nil, err)
	}
	p.fs.overlay[name] = data
	return nil
}

// scan lists the YAML files below dir, and the directories that have their own
// kustomization, which it does not enter.
func (p *plan) scan(dir string) []string {
	entries, _ := p.fs.tree.List(dir) // dir is known to exist
	var found []string
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		isDir := entry.Kind == tree.KindDir
		switch {
		case isDir && len(p.fs.kustomizations(name)) == 0:
			found = append(found, p.scan(name)...)
		case isDir || kustomize.IsScanned(name):
			found = append(found, "./"+tree.Rel(p.dir, name))
		}
	}
	return found
}
