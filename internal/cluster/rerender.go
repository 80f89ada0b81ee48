package cluster

import (
	"context"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Twins has, for the objects of a release, what takes their place in a render with another input.
// An object that the other render lacks has none.
type Twins map[*Object]*yaml.Node

// Rerender renders a built release with another input, past every cache. It returns nil if that fails.
func (o *Owner) Rerender(ctx context.Context, input helm.Release) Twins {
	result, err := helm.Render(ctx, o.Release.Chart, input)
	if err != nil || len(result.Faults) > 0 {
		return nil
	}
	type key struct{ template, kind, name string }
	twins, left := Twins{}, slices.Clone(result.Objects)
	// The input may change names. Objects are then paired in their order.
	for _, byName := range []bool{true, false} {
		keyOf := func(r helm.Object) key {
			k := key{template: r.Template, kind: yamldoc.Scalar(r.Node, "kind")}
			if byName {
				k.name = yamldoc.Scalar(r.Node, "metadata", "name")
			}
			return k
		}
		waiting := map[key][]int{}
		for i, r := range left {
			if r.Node != nil {
				waiting[keyOf(r)] = append(waiting[keyOf(r)], i)
			}
		}
		for _, object := range o.Objects {
			if k := keyOf(*object.Rendered); twins[object] == nil && len(waiting[k]) > 0 {
				i := waiting[k][0]
				twins[object], left[i].Node, waiting[k] = left[i].Node, nil, waiting[k][1:]
			}
		}
	}
	return twins
}

// HasSameInput reports whether two versions of a release have the same spec, source and values, as far as those are known.
func (o *Owner) HasSameInput(other *Owner) bool {
	a, b := o.Release, other.Release
	return yamldoc.Equal(yamldoc.Field(o.Object.Node, "spec"), yamldoc.Field(other.Object.Node, "spec")) &&
		yamldoc.Equal(a.origin.Spec, b.origin.Spec) && a.origin.Version == b.origin.Version && slices.Equal(a.ValuesFrom, b.ValuesFrom)
}

// withoutSecretKey cuts a field of the object before a key that a chart has made of a secret value.
func (o *Object) withoutSecretKey(field yamldoc.Path) yamldoc.Path {
	if o.Rendered == nil || !o.Owner.Release.Input.HoldsSecrets() {
		return field
	}
	twin := o.Owner.Release.disguised()[o]
	for i := range field {
		if at := field[:i+1]; twin != nil && at.In(o.Node) != nil && at.In(twin) == nil {
			return field[:i]
		}
	}
	return field
}
