package builder

import (
	"errors"
	"io/fs"
	"slices"

	"sigs.k8s.io/kustomize/api/ifc"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// errUnusual leaves a build to kustomize.
var errUnusual = errors.New("the build needs a run of kustomize")

// assembly builds the commonest kustomizations with kustomize's own reader and transformers, but without a run of
// kustomize. A run compares each object with every other, and spends milliseconds per directory on sorting its tables.
//
// An assembly either yields exactly what a run would, or gives up. So only a run decides that a build fails.
type assembly struct {
	fs             treeFS
	factory        *resmap.Factory
	kustomizations map[string]*kustomization
	// replaced has the files that differ from those of the plan.
	replaced map[string][]byte
	// open has the directories that are being added.
	open map[string]bool
}

// assemble returns the objects of dir. Any error means that kustomize must run.
func (p *plan) assemble(dir string, replaced map[string][]byte) (built []*resource.Resource, err error) {
	defer func() {
		if recover() != nil {
			built, err = nil, errPanic
		}
	}()
	for _, k := range p.kustomizations {
		if !isSimple(k.Kustomization) {
			return nil, errUnusual
		}
	}
	a := assembly{p.fs.with(replaced), resmap.NewFactory(resource.NewFactory(nil)), p.kustomizations, replaced, map[string]bool{}}
	if built, err = a.addDir(nil, dir); err != nil {
		return nil, err
	}
	if err := fixReferences(built); err != nil {
		return nil, err
	}
	if built, err = a.factory.RF().DropLocalNodes(nodesOf(built)); err != nil {
		return nil, err
	}
	for _, r := range built {
		r.RemoveBuildAnnotations()
		if err := errors.Join(r.SetOrigin(nil), r.ClearTransformations()); err != nil {
			return nil, err
		}
	}
	return built, nil
}

// isSimple reports whether k sets only the fields that an assembly knows.
func isSimple(k types.Kustomization) bool {
	k.Resources, k.Components, k.Patches, k.Namespace, k.Images = nil, nil, nil, "", nil
	return k.CheckEmpty() != nil
}

// addDir adds the objects of dir to have, and then transforms them all. Only a component is given any.
func (a *assembly) addDir(have []*resource.Resource, dir string) ([]*resource.Resource, error) {
	k, err := a.kustomization(dir)
	if err != nil {
		return nil, err
	}
	a.open[dir] = true
	defer delete(a.open, dir)
	for _, entry := range k.Resources {
		var more []*resource.Resource
		if data, isFile := a.fs.read(k.join(entry)); isFile {
			more, err = a.factory.RF().SliceFromBytes(data)
		} else {
			more, err = a.addDir(nil, k.join(entry))
		}
		if err != nil {
			return nil, err
		}
		have = append(have, more...)
	}
	if !areDistinct(have) {
		return nil, errUnusual
	}
	for _, entry := range k.Components {
		if have, err = a.addDir(have, k.join(entry)); err != nil {
			return nil, err
		}
	}
	return a.transform(have, k)
}

func (a *assembly) kustomization(dir string) (*kustomization, error) {
	k := a.kustomizations[dir]
	if k == nil || a.open[dir] {
		return nil, errUnusual
	}
	text, isReplaced := a.replaced[k.file]
	if !isReplaced {
		return k, nil
	}
	k = &kustomization{dir: k.dir, file: k.file}
	if k.Unmarshal(text) != nil || !isSimple(k.Kustomization) {
		return nil, errUnusual
	}
	return k, nil
}

// areDistinct reports whether kustomize would let the objects stand in one set.
func areDistinct(objects []*resource.Resource) bool {
	seen := make(map[[5]string]bool, len(objects))
	for _, r := range objects {
		id := r.CurId()
		seen[[5]string{id.Group, id.Version, id.Kind, id.EffectiveNamespace(), id.Name}] = true
	}
	return len(seen) == len(objects)
}

// setOf returns a set of objects that are known to be distinct. Appending them would compare each with every other.
func setOf(objects ...*resource.Resource) resmap.ResMap {
	set := resmap.New()
	_ = set.ApplyFilter(kio.FilterFunc(func([]*kyaml.RNode) ([]*kyaml.RNode, error) { return nodesOf(objects), nil })) // it cannot fail
	return set
}

func nodesOf(objects []*resource.Resource) []*kyaml.RNode {
	nodes := make([]*kyaml.RNode, len(objects))
	for i, r := range objects {
		nodes[i] = &r.RNode
	}
	return nodes
}

// remaining returns the objects of a set that no patch has deleted.
func remaining(set resmap.ResMap) []*resource.Resource {
	return slices.DeleteFunc(set.Resources(), func(r *resource.Resource) bool { return r.IsNilOrEmpty() })
}

// patchLoader reads the patches of one kustomization. The patch transformer calls nothing but Load.
type patchLoader struct {
	ifc.Loader
	fs treeFS
	k  *kustomization
}

func (l patchLoader) Load(name string) ([]byte, error) {
	if data, ok := l.fs.read(l.k.join(name)); ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}
