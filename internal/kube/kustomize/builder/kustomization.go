package builder

import (
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// kustomization is one kustomization as a build gives it to kustomize.
type kustomization struct {
	types.Kustomization
	dir  *kustomize.Dir
	file string
	// written is the file as its author wrote it. It is nil when Flux generates the file.
	written *yaml.Node
	// specImages maps an index of Images to the entry of the Flux spec that changed it.
	specImages map[int]int
	// specSets has the fields that the Flux spec replaces, with their names there.
	specSets map[string]string
}

func newKustomization(d *kustomize.Dir) *kustomization {
	k := &kustomization{dir: d, file: path.Join(d.Path, kustomize.KustomizationNames()[0])}
	if d.Kustomization == nil {
		k.APIVersion, k.Kind = types.KustomizationVersion, types.KustomizationKind
		return k
	}
	k.file, k.written = d.Names[0], d.Kustomization.Root
	k.Kustomization = editable(d.Kustomization.Read(d.Top).Value)
	return k
}

// editable returns a copy of k that shares none of the lists that a build changes.
func editable(k *types.Kustomization) types.Kustomization {
	c := *k
	for _, list := range pathLists(&c) {
		*list = slices.Clone(*list)
	}
	c.Patches, c.Images, c.HelmCharts = slices.Clone(c.Patches), slices.Clone(c.Images), slices.Clone(c.HelmCharts)
	c.ConfigMapGenerator, c.SecretGenerator = slices.Clone(c.ConfigMapGenerator), slices.Clone(c.SecretGenerator)
	for _, g := range generators(&c) {
		g.args.EnvSources = slices.Clone(g.args.EnvSources)
	}
	return c
}

// pathLists returns the lists whose entries may be directories, and so also Git addresses.
func pathLists(k *types.Kustomization) []*[]string {
	return []*[]string{&k.Resources, &k.Bases, &k.Components, &k.Generators, &k.Transformers, &k.Validators} //nolint:staticcheck // Flux still builds it
}

// generator is an entry of configMapGenerator or secretGenerator.
type generator struct {
	args        *types.GeneratorArgs
	kind, field string
	index       int
}

func generators(k *types.Kustomization) []generator {
	var all []generator
	for i := range k.ConfigMapGenerator {
		all = append(all, generator{&k.ConfigMapGenerator[i].GeneratorArgs, "ConfigMap", "configMapGenerator", i})
	}
	for i := range k.SecretGenerator {
		all = append(all, generator{&k.SecretGenerator[i].GeneratorArgs, "Secret", "secretGenerator", i})
	}
	return all
}

// spellOutLocalPaths puts ./ before each local path that looks like a Git address, and reports whether there is one.
// Without that, kustomize would run Git on such a path whenever it failed to use the file.
func (k *kustomization) spellOutLocalPaths() (changed bool) {
	for _, e := range k.dir.Edges {
		for _, list := range pathLists(&k.Kustomization) {
			for i, entry := range *list {
				if e.Remote && entry == e.Path {
					(*list)[i], changed = "./"+entry, true
				}
			}
		}
	}
	return changed
}

func (k *kustomization) text() []byte {
	data, _ := k8syaml.Marshal(k.Kustomization) // it was decoded from JSON
	return data
}

func (k *kustomization) join(ref string) string { return path.Join(k.dir.Path, ref) }

// items returns the written entries of a list, followed by those of the deprecated list that kustomize adds to it.
func (k *kustomization) items(field string) []*yaml.Node {
	items := yamldoc.Items(yamldoc.FieldFold(k.written, field))
	if deprecated := map[string]string{"resources": "bases", "images": "imageTags"}[field]; deprecated != "" {
		items = append(items, yamldoc.Items(yamldoc.FieldFold(k.written, deprecated))...)
	}
	return items
}

// entry locates item i of a list. Items beyond those that are written come from Flux's scan, or from its spec.
func (k *kustomization) entry(field string, i int) Position {
	if inSpec, changed := k.specImages[i]; changed && field == "images" {
		return Position{Spec: yamldoc.Keys(field).Item(inSpec)}
	}
	items := k.items(field)
	switch {
	case i < len(items):
		return Position{File: k.file, Line: items[i].Line}
	case field == "resources":
		return Position{File: k.join(k.Resources[i])}
	}
	return Position{Spec: yamldoc.Keys(field).Item(i - len(items))}
}

// field locates a top-level field, or else the kustomization as a whole.
func (k *kustomization) field(name string) Position {
	if inSpec := k.specSets[name]; inSpec != "" {
		return Position{Spec: yamldoc.Keys(inSpec)}
	}
	if k.written == nil {
		return Position{File: k.dir.Path}
	}
	return Position{File: k.file, Line: yamldoc.KeyLine(k.written, name)}
}
