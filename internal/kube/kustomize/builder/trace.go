package builder

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// declaration is an object as a file or a generator declares it.
type declaration struct {
	kube.Header
	at Position
	// by is the kustomization that lists it.
	by *kustomization
	// Either node, the object in its file, or generator is set.
	node      *yaml.Node
	generator *generator
}

// patch is one patch, or one document of a patch that has no target and so names an object in each.
type patch struct {
	body *yaml.Node
	// file holds the body. It is "" for a patch that is written out at entry, in the string text if that is in a file.
	file  string
	entry Position
	text  *yaml.Node

	by     *kustomization
	target *types.Selector
	// hasTarget says that the target is written, and not taken from the body.
	hasTarget bool
	// field and index name its entry in by.
	field string
	index int
	// before is the index of the entry of by.Patches before which it acts.
	before int
}

// origin is what made one built object.
type origin struct {
	*build
	// declarations has the object's own, after any that a generator merges into.
	declarations []*declaration
	// patches has those that select the object, in the order in which they act.
	patches []*patch
	lineage *lineage
}

// trace finds the origin of each built object. Marking objects could change what patches and replacements do, so the
// build that counts has no marks. Names often suffice; where they do not, a second, marked build tells.
func (b *build) trace(objects []Object) []*origin {
	declarations, patches, lineage := b.declarations(), b.patches(), b.lineage()
	byName := map[[2]string][]*declaration{}
	for _, d := range declarations {
		byName[[2]string{d.Kind, d.Name}] = append(byName[[2]string{d.Kind, d.Name}], d)
	}
	origins := make([]*origin, len(objects))
	certain := len(patches) == 0 && !b.renames()
	for i, o := range objects {
		found := byName[[2]string{o.Kind, o.Name}]
		certain = certain && len(found) == 1
		origins[i] = &origin{build: b, lineage: lineage, declarations: found[:min(1, len(found))], patches: patches}
	}
	if certain {
		return origins
	}
	marked, err := b.runOnce(b.markedFiles(declarations, patches))
	if err != nil || len(marked) != len(objects) {
		return origins
	}
	for i, r := range marked {
		marks := r.node.GetAnnotations()
		n, err := strconv.Atoi(marks[declarationMark])
		if err != nil || n < 0 || n >= len(declarations) {
			continue
		}
		own := declarations[n]
		origins[i] = &origin{build: b, lineage: lineage, declarations: []*declaration{own}, patches: marksOf(marks, patches)}
		if own.generator != nil && own.generator.args.Behavior == types.BehaviorMerge.String() {
			alike := byName[[2]string{own.Kind, own.Name}]
			origins[i].declarations = alike[:slices.Index(alike, own)+1]
		}
	}
	return origins
}

func marksOf(marks map[string]string, patches []*patch) []*patch {
	var indices []int
	for key := range marks {
		index, isMark := strings.CutPrefix(key, patchMark)
		if n, err := strconv.Atoi(index); isMark && err == nil && n >= 0 && n < len(patches) {
			indices = append(indices, n)
		}
	}
	slices.Sort(indices)
	marked := make([]*patch, len(indices))
	for i, n := range indices {
		marked[i] = patches[n]
	}
	return marked
}

// renames reports whether an object may be built under another name than it is declared with.
func (b *build) renames() bool {
	for _, k := range b.kustomizations {
		if k.NamePrefix+k.NameSuffix != "" || len(k.Transformers)+len(k.Replacements) > 0 {
			return true
		}
	}
	return false
}

// inOrder returns the kustomizations that yield objects, in the order in which they act: each after its bases and components.
func (b *build) inOrder() []*kustomization {
	var order []*kustomization
	seen := map[*kustomize.Dir]bool{}
	var visit func(d *kustomize.Dir)
	visit = func(d *kustomize.Dir) {
		seen[d] = true
		for _, kind := range []kustomize.RefKind{kustomize.RefResource, kustomize.RefComponent} {
			for _, e := range d.Edges {
				if e.Kind == kind && e.Dir != nil && !seen[e.Dir] {
					visit(e.Dir)
				}
			}
		}
		order = append(order, b.kustomizations[d.Path])
	}
	visit(b.graph.Dirs[0])
	return order
}

func (b *build) declarations() []*declaration {
	var all []*declaration
	seen := map[string]bool{}
	for _, k := range b.inOrder() {
		for _, e := range k.dir.Edges {
			if e.Kind != kustomize.RefResource || e.Leads != kustomize.ToFile || seen[e.Target] {
				continue
			}
			seen[e.Target] = true
			for _, o := range b.objectFile(e.Target).objects {
				all = append(all, &declaration{Header: o.Header, at: Position{File: e.Target, Line: o.node.Line}, by: k, node: o.node})
			}
		}
		for _, g := range generators(&k.Kustomization) {
			h := kube.Header{APIVersion: "v1", Kind: g.kind, Namespace: g.args.Namespace, Name: g.args.Name}
			all = append(all, &declaration{Header: h, at: k.entry(g.field, g.index), by: k, generator: &g})
		}
	}
	return all
}

func (b *build) patches() []*patch {
	var all []*patch
	add := func(k *kustomization, field string, i int, written types.Patch, before int) {
		p := patch{entry: k.entry(field, i), by: k, hasTarget: written.Target != nil, field: field, index: i, before: before}
		if items := k.items(field); written.Path != "" {
			p.file = k.join(written.Path)
		} else if i < len(items) {
			p.text = cmp.Or(yamldoc.FieldFold(items[i], "patch"), items[i])
		}
		for _, body := range yamldoc.Unlist(b.patchBody(k, written)...) {
			one := p
			one.body, one.target = body, cmp.Or(written.Target, selectorFor(kube.HeaderOf(body)))
			all = append(all, &one)
		}
	}
	for _, k := range b.inOrder() {
		for i, entry := range k.PatchesStrategicMerge { //nolint:staticcheck // Flux still builds it
			written := types.Patch{Path: string(entry)}
			if kustomize.IsInline(written.Path) {
				written = types.Patch{Patch: string(entry)}
			}
			add(k, "patchesStrategicMerge", i, written, 0)
		}
		for i, written := range k.Patches {
			add(k, "patches", i, written, i)
		}
		for i, written := range k.PatchesJson6902 { //nolint:staticcheck // Flux still builds it
			add(k, "patchesJson6902", i, written, len(k.Patches))
		}
	}
	return all
}

func selectorFor(h kube.Header) *types.Selector {
	quote := regexp.QuoteMeta
	return selector(&flux.Selector{Group: quote(h.Group()), Kind: quote(h.Kind), Namespace: quote(h.Namespace), Name: quote(h.Name)})
}
