package cluster

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// UnknownIn returns the fields whose value in the cluster cannot be told: those that are encrypted, and those that rest
// on a variable that only the cluster has. node is the object's Node, or what decryption has made of it.
func (o *Object) UnknownIn(node *yaml.Node) []yamldoc.Path {
	isOpen := o.Owner.MayHaveUnknowns() || len(o.Substitution.Undefined) > 0 || o.Substitution.Err != nil
	isUnknown := func(text string) bool {
		return strings.HasPrefix(text, "ENC[") || strings.Contains(text, "${") && (isOpen || o.Owner.isFilledFromAbove(text))
	}
	unknown := yamldoc.Search(node, isUnknown)
	if len(o.Owner.Variables.Unseen) == 0 || o.Node == o.built.Node {
		return unknown
	}
	// Substitution has filled in a default, or a stand-in, where the cluster may have another value.
	return append(unknown, yamldoc.Search(o.built.Node, func(text string) bool {
		return strings.Contains(text, "${") && slices.ContainsFunc(flux.VariablesIn(text), o.Owner.mayOverride)
	})...)
}

// isFilledFromAbove reports whether text has a variable from the spec of a Kustomization that is in no artifact.
// Whatever applies that Kustomization may fill it in.
func (o *Owner) isFilledFromAbove(text string) bool {
	written := flux.VariablesIn(o.Spec.TargetNamespace + " " + o.Spec.NamePrefix + " " + o.Spec.NameSuffix)
	return o.Object == nil && slices.ContainsFunc(flux.VariablesIn(text), func(name string) bool { return slices.Contains(written, name) })
}

// mayOverride reports whether an object that only the cluster has may give a variable another value than it has here.
// A config of version 1 may hold any text under check.vars, since nothing judged the result when it was written.
func (o *Owner) mayOverride(variable string) bool {
	value, isSet := o.Variables.Values[variable]
	standIn, hasStandIn := o.Artifact.Config.Check.Vars[variable]
	return !isSet || hasStandIn && standIn == value && !o.Artifact.Config.Defaults.VarsAreReal
}

// withoutUnknowns returns the object's Node with a null for each value that is not known.
func (o *Object) withoutUnknowns() *yaml.Node {
	node := o.Node
	for _, field := range o.UnknownIn(o.Node) {
		if field.In(node) != nil {
			node = yamldoc.With(node, field, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"})
		}
	}
	return node
}

// HasUnknownAt reports whether only the cluster can tell the value of a field, or of one below it.
func (o *Object) HasUnknownAt(field yamldoc.Path) bool {
	return slices.ContainsFunc(o.UnknownIn(o.Node), func(unknown yamldoc.Path) bool {
		shared := min(len(field), len(unknown))
		return slices.Equal(field[:shared], unknown[:shared])
	})
}
