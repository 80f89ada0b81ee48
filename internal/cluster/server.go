package cluster

import (
	"cmp"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/crds"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// GroupKind names a kind in every version of its API.
type GroupKind struct{ Group, Kind string }

// GroupKind returns that of the object.
func (o *Object) GroupKind() GroupKind { return GroupKind{o.Group(), o.Kind} }

// Defines returns the kind that the object defines, if it is a CRD.
func (o *Object) Defines() (kind GroupKind, isCRD bool) {
	if !o.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
		return kind, false
	}
	spec := yamldoc.Field(o.Node, "spec")
	return GroupKind{yamldoc.Scalar(spec, "group"), yamldoc.Scalar(spec, "names", "kind")}, true
}

// crdIndex has the CRDs among some objects, by the kind that they define.
type crdIndex map[GroupKind][]*Object

func (index crdIndex) add(objects iter.Seq[*Object]) crdIndex {
	for o := range objects {
		if kind, isCRD := o.Defines(); isCRD {
			index[kind] = append(index[kind], o)
		}
	}
	return index
}

// CRDs returns those that may define a kind in the cluster: the ones that its owners apply, or else those of an artifact
// that may be applied beside it, or else the given ones.
func (c *Cluster) CRDs(kind GroupKind) []*Object {
	for _, index := range c.crds() {
		if found := index[kind]; len(found) > 0 {
			return found
		}
	}
	return nil
}

func (c *Cluster) crds() []crdIndex { return []crdIndex{c.ownCRDs, c.crdsBeside, c.givenCRDs} }

// KindsIn returns the kinds of a custom group that the cluster is known to serve, sorted.
func (c *Cluster) KindsIn(group string) []string {
	kinds := crds.Kinds(config.FluxMinor(c.Artifact.Config.Flux.Version), group)
	for _, index := range c.crds() {
		for kind := range index {
			if kind.Group == group {
				kinds = append(kinds, kind.Kind)
			}
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// API is what is known of the API server that an object is sent to.
type API struct {
	// Servers has one for each CRD that may define the object's kind, and at least one.
	Servers []apiserver.Server
	// Earlier has one for each earlier release of Flux, where the kind is Flux's and nothing names the release.
	Earlier []apiserver.Server
	// IsStandIn says that the kind is Flux's, and that the CRD is of another release than the one named.
	IsStandIn bool
}

// APIOf returns what is known of the API server that gets an object of the cluster.
// The config of the cluster's top artifact comes first, and then that of the object's own.
func (c *Cluster) APIOf(o *Object) API {
	top, own := c.Artifact.Config, o.Owner.Artifact.Config
	serving := func(definition *apiserver.Definition) apiserver.Server {
		return apiserver.Server{
			Minor:      int(cmp.Or(top.Check.Kubernetes, own.Check.Kubernetes)),
			Definition: func(_, _ string) *apiserver.Definition { return definition },
		}
	}
	var api API
	for _, crd := range c.CRDs(o.GroupKind()) {
		api.Servers = append(api.Servers, serving(definitionOf(&crd.Owner.Artifact.definitions, crd.Node)))
	}
	if api.Servers != nil {
		return api
	}
	minor := config.FluxMinor(cmp.Or(top.Flux.Version, own.Flux.Version))
	crd, exact := crds.Of(minor, o.Group(), o.Kind)
	api.Servers = []apiserver.Server{serving(definitionOf(&fluxDefinitions, crd))}
	api.IsStandIn = flux.IsFlux(o.Header) && minor != 0 && !exact
	if minor == 0 && crd != nil {
		for _, earlier := range crds.Versions() {
			if other, _ := crds.Of(earlier, o.Group(), o.Kind); other != nil && other != crd {
				api.Earlier = append(api.Earlier, serving(definitionOf(&fluxDefinitions, other)))
			}
		}
	}
	return api
}

// Kind returns what the cluster knows of an object's kind. Where several CRDs may define it, one that serves it decides.
func (api API) Kind(o *Object) apiserver.Kind {
	var kind apiserver.Kind
	for _, server := range api.Servers {
		kind = server.Lookup(o.APIVersion, o.Kind)
		if kind.Served {
			break
		}
	}
	return kind
}

// FluxServer returns an API server that has the CRDs of Flux 2.minor, or for 0 those of the newest release.
func FluxServer(minor int) apiserver.Server {
	return apiserver.Server{Definition: func(group, kind string) *apiserver.Definition {
		crd, _ := crds.Of(minor, group, kind)
		return definitionOf(&fluxDefinitions, crd)
	}}
}

// definitions keeps each CRD's schema, which is slow to compile.
type definitions = memo.Map[*yaml.Node, *apiserver.Definition]

var fluxDefinitions definitions

func definitionOf(kept *definitions, crd *yaml.Node) *apiserver.Definition {
	if crd == nil {
		return nil
	}
	definition, _ := kept.Get(crd, func() (*apiserver.Definition, error) { return apiserver.NewDefinition(crd), nil })
	return definition
}

// AsRequest returns the object as the API server gets it. node is Sent, or what decryption has made of that.
func (o *Object) AsRequest(node *yaml.Node) apiserver.Object {
	request := apiserver.Object{Node: node, Unknown: o.UnknownIn(node), Substituted: o.IsSubstituted()}
	if r := o.Owner.Release; r != nil {
		request.Sender = r.sender
	}
	return request
}
