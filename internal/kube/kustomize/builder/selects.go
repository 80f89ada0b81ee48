package builder

import (
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// TargetedPatch is a patch with a target. kustomize passes over one whose target selects nothing.
type TargetedPatch struct {
	// At is the patch's entry, in a kustomization or in the Flux spec.
	At     Position
	Target flux.Selector
	// Shared says that it is a component's or the spec's, so that other builds may give it other objects.
	Shared bool
	// NamesDeclared says that the target matches an object as it is declared. Most do, and that takes no build to tell.
	NamesDeclared bool

	patch *patch
	build *build
}

// TargetedPatches returns those of a path that was built.
func (r *Result) TargetedPatches() []TargetedPatch {
	b := r.build
	if r.Outcome != Built {
		return nil
	}
	patches := slices.DeleteFunc(b.patches(), func(p *patch) bool { return !p.hasTarget })
	if len(patches) == 0 {
		return nil
	}
	// A kustomization's patches see what it and its bases declare. A component's also see what its user does.
	declarations, seenBy := b.declarations(), map[*kustomization]int{}
	seen := 0
	for _, k := range b.inOrder() {
		for seen < len(declarations) && declarations[seen].by == k {
			seen++
		}
		if seenBy[k] = seen; k.isComponent() {
			seenBy[k] = len(declarations)
		}
	}
	var targeted []TargetedPatch
	for _, p := range patches {
		t := p.target
		targeted = append(targeted, TargetedPatch{
			At: p.entry, Shared: p.entry.File == "" || p.by.isComponent(), patch: p, build: b,
			NamesDeclared: namesAny(t, declarations[:seenBy[p.by]]),
			Target: flux.Selector{
				Group: t.Group, Version: t.Version, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name,
				LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
			},
		})
	}
	return targeted
}

func (k *kustomization) isComponent() bool {
	return k.dir.Kustomization != nil && k.dir.Kustomization.Component
}

func namesAny(target *types.Selector, declarations []*declaration) bool {
	matcher, err := types.NewSelectorRegex(target)
	if err != nil || target.LabelSelector+target.AnnotationSelector != "" {
		return false
	}
	// The last ones are those of the patch's own kustomization, where a match is likeliest.
	for _, d := range slices.Backward(declarations) {
		group, version := resid.ParseGroupVersion(d.APIVersion)
		gvk := resid.Gvk{Group: group, Version: version, Kind: d.Kind}
		if matcher.MatchName(d.Name) && matcher.MatchNamespace(d.Namespace) && matcher.MatchGvk(gvk) {
			return true
		}
	}
	return false
}

// failingPatch fails on every object, and so fails a build exactly if its target selects one.
const failingPatch = `[{"op": "test", "path": "/kind", "value": "not a kind"}]`

// Selects reports whether the patch acts on any object. It may run the build again, twice.
func (t TargetedPatch) Selects() bool {
	if t.NamesDeclared {
		return true
	}
	own := t.patch
	isOwn := func(p *patch) bool { return p.by == own.by && p.field == own.field && p.index == own.index }
	if slices.ContainsFunc(t.build.origins(), func(o *origin) bool { return slices.ContainsFunc(o.patches, isOwn) }) {
		return true
	}
	// No object that was built has met the patch, but one that was deleted on the way may have.
	k := &kustomization{Kustomization: editable(&own.by.Kustomization)}
	list := &k.Patches
	if own.field != "patches" {
		list = &k.PatchesJson6902 //nolint:staticcheck // Flux still builds it
	}
	*list = slices.Clone(*list)
	(*list)[own.index] = types.Patch{Target: own.target, Patch: failingPatch}
	_, err := t.build.runOnce(map[string][]byte{own.by.file: k.text()})
	return err != nil
}

// Declared returns the objects of the patch's build as their files and generators declare them.
func (t TargetedPatch) Declared() []kube.Header {
	var headers []kube.Header
	for _, d := range t.build.declarations() {
		headers = append(headers, d.Header)
	}
	return headers
}
