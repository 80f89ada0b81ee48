// Package kube has what every Kubernetes object has. Each package below it knows one outside format.
package kube

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Header is what an object says it is.
type Header struct {
	APIVersion, Kind, Namespace, Name string
}

// HeaderOf reads the header of an object. A field that is absent is "".
func HeaderOf(object *yaml.Node) Header {
	metadata := yamldoc.Field(object, "metadata")
	return Header{
		APIVersion: yamldoc.Scalar(object, "apiVersion"),
		Kind:       yamldoc.Scalar(object, "kind"),
		Namespace:  yamldoc.Scalar(metadata, "namespace"),
		Name:       yamldoc.Scalar(metadata, "name"),
	}
}

// Group returns the API group, which is "" for the core kinds.
func (h Header) Group() string { return h.APIVersion[:max(0, strings.Index(h.APIVersion, "/"))] }

// Is reports whether the object is of that group and kind.
func (h Header) Is(group, kind string) bool { return h.Kind == kind && h.Group() == group }

// ID returns the object's identity in a cluster.
func (h Header) ID() ID {
	return ID{Group: h.Group(), Kind: h.Kind, Namespace: h.Namespace, Name: h.Name}
}

// ID tells one object of a cluster from all others. It is the same in every version of an API.
type ID struct {
	Group, Kind, Namespace, Name string
}

// String gives KIND/NAMESPACE/NAME, or KIND/NAME where there is no namespace.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return id.Kind + "/" + id.Namespace + "/" + id.Name
}
