package cluster

import (
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// IDOf returns the identity that the API server gives an object. A cluster-scoped kind has no namespace there, whatever
// kustomize has written into it. An object of a kind with no CRD in sight keeps its namespace.
func (c *Cluster) IDOf(o *Object) kube.ID {
	id := o.ID()
	if id.Namespace == "" {
		return id
	}
	if kind := c.APIOf(o).Kind(o); kind.Served && !kind.Namespaced {
		id.Namespace = ""
	}
	return id
}

// Target tells apart the API servers that the owners of one tree apply their objects to. It is "" for the one that the
// tree starts in, and otherwise names the kubeConfig of each owner on the way.
func (o *Owner) Target() string {
	if o.Spec.KubeConfig == (flux.KubeConfig{}) {
		return o.Host()
	}
	return o.Host() + "/" + o.ID.Namespace + "/" + o.Spec.KubeConfig.String()
}

// Host is the Target of the API server that holds the owner itself, and so its source and its dependencies.
func (o *Owner) Host() string {
	if o.Parent == nil {
		return ""
	}
	return o.Parent.Target()
}
