package builder

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// inspect reports what is wrong with the files that a path reads. It reports only what makes Flux fail:
// what depends on the result of a patch or a transformer is left to kustomize.
func (s Source) inspect(dir string, spec flux.BuildSpec) *build {
	b := &build{Source: s}
	if !s.Files.IsDir(dir) {
		b.graph, b.findings = kustomize.NewGraph(s.Files, s.Parser), []report.Finding{s.missingPath(dir)}
		return b
	}
	b.graph = kustomize.GraphOfPath(s.Files, s.Parser, dir, spec)
	for i := 0; i < len(b.graph.Dirs); i++ { // inspecting one can add others
		b.inspectDir(b.graph.Dirs[i])
	}
	for i, patch := range spec.Patches {
		b.admitInline(Position{Spec: yamldoc.Keys("patches").Item(i)}, "spec.patches", patch.Patch)
		b.noteDeleting([]byte(patch.Patch))
	}
	for _, f := range b.flaws {
		if !slices.ContainsFunc(b.deleting, func(patch []byte) bool { return bytes.Contains(patch, []byte(f.kind)) }) {
			b.fail(Position{File: f.file, Line: f.line}, f.message, f.remedy)
		}
	}
	b.nodes = b.checkCost(b.graph.Dirs[0], map[*kustomize.Dir]cost{}).nodes
	return b
}

// problem is a fault within a file whose name is not known yet.
type problem struct {
	line            int
	message, remedy string
}

// flaw is a problem with an object of that kind.
type flaw struct {
	problem
	file, kind string
}

func (b *build) failAll(file string, problems []problem) {
	for _, p := range problems {
		b.fail(Position{File: file, Line: p.line}, p.message, p.remedy)
	}
}

func (b *build) inspectDir(d *kustomize.Dir) {
	if d.Kustomization != nil {
		b.inspectKustomization(d)
	}
	// kustomize gathers the resources in one set, and each list of plugins in its own.
	sets := map[string]objectSet{"": {}, "generators": {}, "transformers": {}, "validators": {}}
	for _, e := range d.Edges {
		set := sets[""]
		if e.Kind == kustomize.RefPlugin {
			set = sets[e.Field]
		}
		// A patch may change the paths in the configs that a directory yields, so inspectPluginDirs judges those.
		if e.Base == d.Path || e.Leads == kustomize.ToFile {
			b.inspectEdge(d, e, set)
		}
	}
}

func (b *build) inspectKustomization(d *kustomize.Dir) {
	name, k := d.Names[0], d.Kustomization
	b.noteDeleting(b.data(name))
	for _, other := range d.Names[1:] {
		b.fail(Position{File: other, Line: 1},
			fmt.Sprintf("%s has more than one kustomization file: this one and %s", dotted(d.Path), b.Place(name, 0)), "keep one of them")
	}
	reading := k.Read(d.Top)
	switch {
	case k.Fault != nil && k.Fault.Hazard != nil:
		b.refuse(Position{File: name, Line: k.Fault.Line}, k.Fault.Hazard)
	case k.Fault != nil:
		b.fail(Position{File: name, Line: k.Fault.Line}, k.Fault.Message(), k.Fault.Remedy)
	case reading.Err != nil:
		b.failAll(name, decodeProblems(reading.Err, k.Root))
	default:
		b.failAll(name, valueProblems(reading.Value, k.Root, d.Top))
		b.inspectInline(d, reading.Value)
	}
}

// inspectInline looks at the YAML that a kustomization holds in its strings.
func (b *build) inspectInline(d *kustomize.Dir, k *types.Kustomization) {
	at := func(field string) Position {
		return Position{File: d.Names[0], Line: lineOf(d.Kustomization.Root, field)}
	}
	for field, patches := range map[string][]types.Patch{"patches": k.Patches, "patchesJson6902": k.PatchesJson6902} { //nolint:staticcheck // Flux still builds it
		for _, patch := range patches {
			b.admitInline(at(field), field, patch.Patch)
		}
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Flux still builds it
		b.admitInline(at("patchesStrategicMerge"), "patchesStrategicMerge", string(patch))
	}
	for field, entries := range map[string][]string{"generators": k.Generators, "transformers": k.Transformers, "validators": k.Validators} {
		for _, entry := range entries {
			if !kustomize.IsInline(entry) {
				continue
			}
			b.admitInline(at(field), field, entry)
			for _, config := range b.Parser.Parse([]byte(entry)).Objects() {
				b.inspectPlugin(at(field), config)
			}
			// kustomize takes an entry that is no object for a path, however odd a name that is.
			if b.has(path.Join(d.Path, entry)) {
				ref := kustomize.Reference{Kind: kustomize.RefPlugin, Field: field, Path: entry, Line: at(field).Line}
				b.graph.Follow(d, kustomize.Edge{Reference: ref, Holder: d.Names[0], Base: d.Path})
			}
		}
	}
}

// admitInline refuses YAML text that kustomize must not expand.
func (b *build) admitInline(at Position, field, text string) {
	if text == "" {
		return
	}
	for _, doc := range b.Parser.Parse([]byte(text)).Documents {
		if doc.Fault != nil && doc.Fault.Hazard != nil {
			b.refuse(at, fmt.Errorf("in %s: %w", field, doc.Fault.Hazard))
		}
	}
}

// noteDeleting notes a text that may hold a patch that deletes or replaces.
func (b *build) noteDeleting(text []byte) {
	if bytes.Contains(text, []byte("$patch")) {
		b.deleting = append(b.deleting, text)
	}
}

func (s Source) data(name string) []byte {
	f, _ := s.Files.File(name)
	return f.Data
}

func (s Source) isFile(name string) bool {
	_, ok := s.Files.File(name)
	return ok
}

func (s Source) has(name string) bool { return s.isFile(name) || s.Files.IsDir(name) }
