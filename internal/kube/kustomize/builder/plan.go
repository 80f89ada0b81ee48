package builder

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// plan is what a walk over the kustomizations learns before kustomize runs.
type plan struct {
	fs      treeFS
	dir     string
	decrypt bool
	limits  limit.Limits

	kustomizations map[string]*kustomization // by directory; nil when unreadable
	stack          []string                  // the directories being visited
	files          map[string]bool           // the files of objects
	declarations   []declaration
	costs          map[string]cost       // by directory
	written        map[string]*yaml.Node // the kustomization files that were admitted

	refused   error
	faults    []error
	remote    error
	encrypted error

	mergesPatches bool // the built-in schema is needed
	customSchema  bool
	affixes       bool // some kustomization adds a prefix or a suffix to names
	prints        bool // kustomize would write a warning
	ciphertext    bool // some inputs stand in for their decrypted selves
}

func newPlan(t *tree.Tree, dir string, spec flux.BuildSpec, limits limit.Limits) (*plan, error) {
	if !t.IsDir(dir) {
		return nil, place{}.fault(fmt.Sprintf("the path %s is not a directory of the artifact", dir),
			"correct the path, or include the directory")
	}
	p := &plan{
		fs:  treeFS{tree: t, overlay: map[string][]byte{}},
		dir: dir, decrypt: spec.Decryption != nil, limits: limits,
		kustomizations: map[string]*kustomization{}, files: map[string]bool{},
		costs: map[string]cost{}, written: map[string]*yaml.Node{},
	}
	if err := p.writeRoot(spec); err != nil {
		return nil, err
	}
	p.visit(dir, place{})
	return p, p.err()
}

// err returns the reason not to run kustomize, if there is one.
func (p *plan) err() error {
	return cmp.Or(p.refused, p.remote, errors.Join(p.faults...), p.encrypted)
}

func (p *plan) fail(at place, message, remedy string) {
	p.faults = append(p.faults, at.fault(message, remedy))
}

// visit inspects the kustomization of dir, once, and all that it refers to.
func (p *plan) visit(dir string, from place) *kustomization {
	if k, seen := p.kustomizations[dir]; seen {
		return k
	}
	k := p.load(dir, from)
	p.kustomizations[dir] = k
	if k == nil {
		return nil
	}
	p.stack = append(p.stack, dir)
	defer func() { p.stack = p.stack[:len(p.stack)-1] }()
	data, _ := p.fs.read(k.file)
	if p.spend(from, cost{files: 1, bytes: int64(len(data))}); p.refused != nil {
		return nil
	}

	for i, ref := range k.Resources {
		p.resource(k, ref, k.entry("resources", i))
	}
	for i, ref := range k.Components {
		at := k.entry("components", i)
		if name, ok := p.target(k, ref, at, gitURL, "the component "+ref); ok {
			p.enter(name, at, types.ComponentKind)
		}
	}
	p.inputs(k)
	p.plugins(k, "generators", k.Generators)
	p.plugins(k, "transformers", k.Transformers)
	p.plugins(k, "validators", k.Validators)
	return k
}

func (p *plan) load(dir string, from place) *kustomization {
	found := p.fs.kustomizations(dir)
	if len(found) == 0 {
		p.fail(from, fmt.Sprintf("the directory %s has no kustomization.yaml", dir),
			"add one, or list the directory's files: Flux generates one only for its own path")
		return nil
	}
	if len(found) > 1 {
		p.fail(place{file: found[1]}, fmt.Sprintf("%s is in the same directory, and kustomize allows only one", found[0]),
			"merge the two files")
		return nil
	}
	k := &kustomization{dir: dir, file: found[0]}
	file, written := p.fs.tree.File(k.file)
	if written {
		if k.written = p.parseKustomization(k.file, file.Data); k.written == nil {
			return nil
		}
	}
	data, _ := p.fs.read(k.file)
	if err := k.Unmarshal(data); err != nil {
		p.faults = append(p.faults, invalidKustomization(k.file, k.written, err))
		return nil
	}
	p.prints = p.prints || len(*k.CheckDeprecatedFields()) > 0
	p.customSchema = p.customSchema || len(k.OpenAPI) > 0
	p.affixes = p.affixes || k.NamePrefix+k.NameSuffix != "" || len(k.Transformers) > 0
	k.FixKustomization()

	if k.CheckEmpty() != nil {
		p.fail(place{file: k.file}, "the kustomization is empty", "add `resources: []` if it is meant to yield nothing")
	}
	if problems := k.EnforceFields(); len(problems) > 0 {
		p.fail(k.field("apiVersion"), "kustomize cannot read this file: "+strings.Join(problems, ", and "),
			"correct the apiVersion and kind; a Flux Kustomization needs another file name")
	}
	if len(k.HelmCharts) > 0 {
		p.fail(k.field("helmCharts"), "Flux does not inflate helmCharts", helmRemedy)
	}
	return k
}

// parseKustomization reads a file once. It returns nil for one that kustomize must not be given.
func (p *plan) parseKustomization(name string, data []byte) *yaml.Node {
	if p.written[name] == nil {
		if roots, ok := p.parse(data, place{file: name}, false); ok {
			p.written[name] = first(roots)
		}
	}
	return p.written[name]
}

// resource inspects a file of objects or a base.
func (p *plan) resource(k *kustomization, ref string, at place) {
	name, ok := p.target(k, ref, at, gitURL, "the resource "+ref)
	switch {
	case !ok:
	case p.fs.tree.IsDir(name):
		p.enter(name, at, types.KustomizationKind)
	default:
		p.declareFile(name)
	}
}

// enter visits a directory that must hold a kustomization of the given kind.
func (p *plan) enter(dir string, from place, kind string) {
	if !p.fs.tree.IsDir(dir) {
		p.fail(from, fmt.Sprintf("the component %s is a file", dir), "name its directory")
		return
	}
	if i := slices.IndexFunc(p.stack, func(open string) bool { return tree.Within(dir, open) }); i >= 0 {
		p.fail(from, fmt.Sprintf("this reference makes a cycle: %s is or contains %s, which is being built", dir, p.stack[i]), cycleRemedy)
		return
	}
	k := p.visit(dir, from)
	inner := p.costs[dir]
	inner.depth++
	p.spend(from, inner)
	switch {
	case k == nil || (k.Kind == types.ComponentKind) == (kind == types.ComponentKind):
	case k.Kind == types.ComponentKind:
		p.fail(from, fmt.Sprintf("%s is a Component, but is used as a resource", dir),
			"list it under components; if Flux's scan finds it, move it out of the path or add a kustomization.yaml")
	default:
		p.fail(from, fmt.Sprintf("%s is used as a component, but is not of kind Component", dir),
			"list it under resources, or give it kind Component and apiVersion "+types.ComponentVersion)
	}
}

// generated returns the arguments of each generator, by the field that lists it.
func (k *kustomization) generated(field string) []types.GeneratorArgs {
	var all []types.GeneratorArgs
	switch field {
	case "configMapGenerator":
		for _, g := range k.ConfigMapGenerator {
			all = append(all, g.GeneratorArgs)
		}
	case "secretGenerator":
		for _, g := range k.SecretGenerator {
			all = append(all, g.GeneratorArgs)
		}
	}
	return all
}

func (k *kustomization) join(ref string) string { return path.Join(k.dir, ref) }
