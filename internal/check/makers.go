package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// secretMakers has the well-known kinds that make one Secret, with the field of the spec that names it.
// Where that is absent, the Secret has the maker's name.
var secretMakers = map[cluster.GroupKind]yamldoc.Path{
	{Group: "external-secrets.io", Kind: "ExternalSecret"}: yamldoc.Keys("spec", "target", "name"),
	{Group: "bitnami.com", Kind: "SealedSecret"}:           nameField,
	{Group: "cert-manager.io", Kind: "Certificate"}:        yamldoc.Keys("spec", "secretName"),
}

// productOf returns the kind and the name of what a controller is sure to make from an object.
func productOf(o *cluster.Object) (made flux.Ref, ok bool) {
	if field := secretMakers[o.GroupKind()]; field != nil {
		return flux.Ref{Kind: kindSecret, Name: cmp.Or(yamldoc.Scalar(field.In(o.Node)), o.Name)}, true
	}
	if flux.IsHelmRelease(o.Header) && createsNamespace(o) && !isRemoteRelease(o) {
		return flux.Ref{Kind: kindNamespace, Name: releaseNamespace(o)}, true
	}
	return made, false
}

func isRemoteRelease(o *cluster.Object) bool {
	return yamldoc.Field(o.Node, "spec", "kubeConfig") != nil
}

// createsNamespace leaves out a release with no targetNamespace: its namespace must exist before the release does.
func createsNamespace(o *cluster.Object) bool {
	return yamldoc.Scalar(o.Node, "spec", "install", "createNamespace") == "true" && releaseNamespace(o) != o.Namespace
}

func releaseNamespace(o *cluster.Object) string {
	return cmp.Or(yamldoc.Scalar(o.Node, "spec", "targetNamespace"), o.Namespace)
}

// copiers start the annotations by which a controller copies a Secret or a ConfigMap into other namespaces.
var copiers = []string{"reflector.v1.k8s.emberstack.com/", "replicator.v1.mittwald.de/", "kubed.appscode.com/"}

func isCopiedAcrossNamespaces(o *cluster.Object) bool {
	if !o.Is("", kindSecret) && !o.Is("", kindConfigMap) && secretMakers[o.GroupKind()] == nil {
		return false
	}
	for field := range yamldoc.Walk(o.Node) {
		if len(field) > 0 && slices.ContainsFunc(copiers, func(prefix string) bool { return strings.HasPrefix(field[len(field)-1].Key, prefix) }) {
			return true
		}
	}
	return false
}

// makers are the objects from which a controller makes others that cannot be listed: releases and custom resources.
type makers struct {
	// mentioning has them by their name, and by each string in their spec.
	mentioning map[string][]*cluster.Object
	// named has them by the namespace that they act in and their name. Either may be "" for any.
	named map[[2]string][]*cluster.Object
	// template is one that makes Flux's own objects from a template, or nil.
	template *cluster.Object
}

func newMakers(owners []*cluster.Owner) *makers {
	m := &makers{mentioning: map[string][]*cluster.Object{}, named: map[[2]string][]*cluster.Object{}}
	for o := range cluster.ObjectsOf(owners) {
		group, namespace, mentions := o.Group(), o.Namespace, yamldoc.Field(o.Node, "spec")
		switch {
		case flux.IsHelmRelease(o.Header):
			namespace, mentions = releaseNamespace(o), yamldoc.Field(mentions, "values")
		case !strings.Contains(group, "."), strings.HasSuffix(group, ".k8s.io"), secretMakers[o.GroupKind()] != nil,
			flux.IsFlux(o.Header), flux.IsGenerator(o.Header):
			continue
		case flux.IsResourceSet(o.Header):
			m.template = o
			fallthrough
		default:
			m.mention(o.Name, o)
		}
		for _, key := range [][2]string{{namespace, o.Name}, {namespace, ""}, {"", ""}} {
			m.named[key] = append(m.named[key], o)
		}
		for _, n := range yamldoc.Walk(mentions) {
			m.mention(n.Value, o)
		}
	}
	return m
}

func (m *makers) mention(text string, o *cluster.Object) {
	if known := m.mentioning[text]; text != "" && (len(known) == 0 || known[len(known)-1] != o) {
		m.mentioning[text] = append(known, o)
	}
}

// name reports whether a maker has the very name that a reference lacks, and so probably makes that object.
func (m *makers) name(r reference) bool {
	return slices.ContainsFunc(m.mentioning[r.to.Name], func(o *cluster.Object) bool {
		switch {
		case r.isToFlux():
			return o.Group() == flux.OperatorGroup
		case r.to.Kind == kindNamespace:
			return o.Namespace != r.to.Name
		}
		return !flux.IsHelmRelease(o.Header) && r.role != roleHealthCheck
	})
}

// mayMake reports whether it would be usual for a chart or an operator to make what a reference lacks.
func (m *makers) mayMake(r reference) bool {
	switch {
	case r.isToFlux(), r.to.Kind == kindNamespace:
		return false
	case r.role == roleHealthCheck:
		return len(m.named[[2]string{r.to.Namespace, ""}]) > 0
	}
	// What they make is named after them, as the Secret db-app is after the database db. A release cannot wait for its own.
	for end, c := range r.to.Name + "-" {
		if c == '-' && end > 0 && r.to.Name[:end] != r.holderName() && m.named[[2]string{r.to.Namespace, r.to.Name[:end]}] != nil {
			return true
		}
	}
	return false
}
