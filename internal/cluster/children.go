package cluster

import (
	"cmp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// children returns the owners, not yet built, that the objects of parent are or lead to.
func (e *evaluation) children(parent *Owner) []*Owner {
	owners := kustomizationsOf(parent)
	for _, o := range parent.Objects {
		if e.withReleases && e.rendersCharts(o) {
			owners = append(owners, newRelease(o))
		}
		if sync := syncOf(o); sync != nil && e.named(sync) != nil && !sync.isPathAbove() {
			owners = append(owners, sync)
		}
	}
	return owners
}

// syncOf returns the Kustomization that Flux Operator makes of a FluxInstance, or nil.
func syncOf(o *Object) *Owner {
	sync := yamldoc.Field(o.Node, "spec", "sync")
	if !o.Is(flux.OperatorGroup, flux.KindFluxInstance) || sync == nil || o.HasUnknownAt(yamldoc.Keys("spec", "sync", "path")) {
		return nil
	}
	name := cmp.Or(yamldoc.Scalar(sync, "name"), o.Namespace)
	spec := flux.Kustomization{
		Path: yamldoc.Scalar(sync, "path"), Prune: true, SourceRef: flux.Ref{Kind: yamldoc.Scalar(sync, "kind"), Name: name},
	}
	// The instance's patches may switch decryption on.
	spec.Decryption = &flux.Decryption{Provider: "sops"}
	return &Owner{
		ID:   flux.Ref{Kind: flux.KindKustomization, Namespace: o.Namespace, Name: name},
		Spec: spec, Dir: spec.Dir(), Object: o, Parent: o.Owner, Root: o.Owner.Root, tree: o.Owner.tree,
		Unspecified: yamldoc.Field(o.Node, "spec", "kustomize") != nil,
	}
}

// isPathAbove reports whether an owner that leads to o has the same path, and so stands for it already.
func (o *Owner) isPathAbove() bool {
	for above := o.Parent; above != nil; above = above.Parent {
		if above.Release == nil && above.Generated == nil && above.Dir == o.Dir {
			return true
		}
	}
	return false
}

// Children returns a new owner, not yet built, for each Flux Kustomization among the owner's objects.
func (o *Owner) Children() []*Owner { return kustomizationsOf(o) }

func kustomizationsOf(parent *Owner) []*Owner {
	var owners []*Owner
	for _, o := range parent.Objects {
		if !flux.IsKustomization(o.Header) {
			continue
		}
		spec, err := flux.ReadKustomization(yamldoc.Field(o.Node, "spec"))
		// A field such as suspend may hold a variable that only the cluster has. It counts as unset.
		if known := o.withoutUnknowns(); err != nil && known != o.Node {
			_, err = flux.ReadKustomization(yamldoc.Field(known, "spec"))
		}
		child := &Owner{
			ID:   flux.RefTo(o.Header).In(parent.Artifact.Config.Flux.Namespace),
			Spec: spec, Dir: spec.Dir(), Object: o, Parent: parent, Root: parent.Root, tree: parent.tree,
		}
		switch {
		case err != nil:
			child.State = InvalidSpec
		case parent.MayHaveUnknowns() && strings.Contains(child.Dir+strings.Join(spec.Components, ""), "${"):
			child.State = UnknownPath
		}
		owners = append(owners, child)
	}
	return owners
}

// recurs reports whether o is a Kustomization that led to itself.
func (o *Owner) recurs() bool {
	for above := o.Parent; above != nil; above = above.Parent {
		// A cluster include has taken the root's name and spec from a Kustomization that may lie deep in the tree.
		isFound := above.Object == nil && above.ID == o.ID && above.Artifact.Config.HasRoot
		if above.Dir == o.Dir && (above.Declared() == o.Declared() || isFound) {
			return true
		}
	}
	return false
}
