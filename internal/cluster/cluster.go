// Package cluster works out what a cluster would hold: it builds an artifact's paths as kustomize-controller does, and
// follows the Flux Kustomizations and HelmReleases that this yields. Checks, diffs, guards and listings only read the result.
//
// Evaluation gets other artifacts from a Resolver and charts from a helm.Provider, and does no other I/O. All that it returns is immutable.
package cluster

import (
	"iter"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Set is the clusters that one version of an artifact describes.
type Set struct {
	Artifact *Artifact
	// Owners has those of all clusters: first the artifact's own paths, then what they lead to, level by level.
	Owners   []*Owner
	Clusters []*Cluster
}

// Own returns the Kustomizations that read the set's artifact, and not another.
func (s *Set) Own() []*Owner {
	return slices.DeleteFunc(slices.Clone(s.Owners), func(o *Owner) bool { return o.Artifact != s.Artifact || o.Release != nil })
}

// Releases returns the owners that are HelmReleases.
func (s *Set) Releases() []*Owner {
	return slices.DeleteFunc(slices.Clone(s.Owners), func(o *Owner) bool { return o.Release == nil })
}

// HoldsTree reports whether a path holds a tree of Flux Kustomizations, and so is a cluster of its own.
func (s *Set) HoldsTree() bool { return slices.ContainsFunc(s.Owners, (*Owner).MakesTree) }

// Roots returns the owners of the artifact's paths.
func (s *Set) Roots() []*Owner {
	return slices.DeleteFunc(slices.Clone(s.Owners), func(o *Owner) bool { return o.Root != o })
}

// Only returns a cluster of some of the set's owners.
func (s *Set) Only(name string, takesPart func(*Owner) bool) *Cluster {
	return newCluster(name, s.Artifact, slices.DeleteFunc(slices.Clone(s.Owners), func(o *Owner) bool { return !takesPart(o) }))
}

// OpenSources returns the OCIRepositories that owners and generators read, and that evaluation could not resolve.
func (s *Set) OpenSources() []flux.OCIRepository {
	var open []flux.OCIRepository
	for _, o := range s.Owners {
		if o.State == UnknownSource && o.source.URL != "" {
			open = append(open, o.source)
		}
		for _, g := range o.Generators {
			open = append(open, g.open...)
		}
	}
	return open
}

// Paths describes the builds of the set's own artifact for a report, each directory and Kustomization once.
func (s *Set) Paths() []report.Path {
	paths := []report.Path{}
	listed := map[report.Path]bool{}
	for _, o := range s.Own() {
		p := report.Path{Path: o.DirInArtifact(), Kustomization: o.Declared()}
		if listed[p] {
			continue
		}
		listed[p] = true
		if o.State == Built {
			p.Objects = new(len(o.Objects))
		}
		paths = append(paths, p)
	}
	return paths
}

// Cluster is the owners that apply their objects to one API server.
type Cluster struct {
	// Name is the path that holds its tree of Flux Kustomizations, or "" in a set of one cluster.
	Name string
	// Artifact is the one at its top, whose config describes it.
	Artifact *Artifact
	Owners   []*Owner
	// Given is what the cluster has from elsewhere, by the check.given of each artifact that takes part in it.
	Given []*Object

	owners  map[flux.Ref]*Owner
	objects func() map[kube.ID][]*Object
	// contents has the applied objects by the Namespace and by the CRD that they go with.
	contents func() map[container][]*Object
	// ownCRDs are those that its owners apply, and crdsBeside those of the artifacts that may be applied with it.
	ownCRDs, crdsBeside, givenCRDs crdIndex
}

// partition makes a cluster of each path that holds its own tree of Flux Kustomizations, such as clusters/staging and
// clusters/production, whatever names those share. The other paths may be applied anywhere, so they are part of each.
func partition(a *Artifact, owners []*Owner) []*Cluster {
	var trees []*Owner
	isTree := map[*Owner]bool{}
	for _, o := range owners {
		if o.MakesTree() && !isTree[o.Root] {
			isTree[o.Root], trees = true, append(trees, o.Root)
		}
	}
	if len(trees) < 2 {
		return []*Cluster{newCluster("", a, owners)}
	}
	clusters := make([]*Cluster, len(trees))
	for i, root := range trees {
		isElsewhere := func(o *Owner) bool { return o.Root != root && isTree[o.Root] }
		clusters[i] = newCluster(root.Dir, a, slices.DeleteFunc(slices.Clone(owners), isElsewhere))
	}
	return clusters
}

// MakesTree reports whether o shows that its root holds a tree of Flux Kustomizations.
func (o *Owner) MakesTree() bool { return o.Parent != nil && o.Artifact != nil && o.Release == nil }

func newCluster(name string, a *Artifact, owners []*Owner) *Cluster {
	c := &Cluster{Name: name, Artifact: a, Owners: owners, Given: givenTo(a, owners), owners: map[flux.Ref]*Owner{}}
	c.ownCRDs, c.givenCRDs = crdIndex{}.add(c.Objects()), crdIndex{}.add(slices.Values(c.Given))
	for _, o := range owners {
		if known := c.owners[o.ID]; known == nil || known.Object == nil {
			c.owners[o.ID] = o
		}
	}
	c.objects = sync.OnceValue(func() map[kube.ID][]*Object {
		byID := map[kube.ID][]*Object{}
		for o := range c.Objects() {
			byID[o.ID()] = append(byID[o.ID()], o)
		}
		for _, o := range c.Given {
			if byID[o.ID()] == nil {
				byID[o.ID()] = []*Object{o}
			}
		}
		return byID
	})
	c.contents = sync.OnceValue(c.indexContents)
	return c
}

// Objects yields those of every owner, in the order of the owners.
func (c *Cluster) Objects() iter.Seq[*Object] { return ObjectsOf(c.Owners) }

// ObjectsOf yields the objects of some owners.
func ObjectsOf(owners []*Owner) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for _, owner := range owners {
			for _, o := range owner.Objects {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// Find returns the object with that identity, once for each owner that applies it. If none does, it returns the given one.
func (c *Cluster) Find(id kube.ID) []*Object { return c.objects()[id] }

// Owner returns the one that ref names, or nil.
func (c *Cluster) Owner(ref flux.Ref) *Owner { return c.owners[ref] }

// OwnerMadeBy returns the owner that an object is, or nil.
func (c *Cluster) OwnerMadeBy(o *Object) *Owner {
	if !flux.IsKustomization(o.Header) && !flux.IsHelmRelease(o.Header) {
		return nil
	}
	if owner := c.Owner(flux.RefTo(o.Header).In(o.Owner.Artifact.Config.Flux.Namespace)); owner != nil && owner.Object != nil {
		return owner
	}
	return nil
}

// container is a Namespace or the kind of a CRD, in the API server that Target names.
type container struct {
	target, namespace string
	kind              GroupKind
}

func (c *Cluster) indexContents() map[container][]*Object {
	contents := map[container][]*Object{}
	for o := range c.Objects() {
		if !o.IsApplied() {
			continue
		}
		crd := container{target: o.Owner.Target(), kind: o.GroupKind()}
		contents[crd] = append(contents[crd], o)
		if namespace := (container{target: crd.target, namespace: c.IDOf(o).Namespace}); namespace.namespace != "" {
			contents[namespace] = append(contents[namespace], o)
		}
	}
	return contents
}

// Inside returns the objects that go when a Namespace or a CRD goes, and none for any other object.
func (c *Cluster) Inside(o *Object) []*Object {
	if kind, isCRD := o.Defines(); isCRD {
		return c.contents()[container{target: o.Owner.Target(), kind: kind}]
	}
	if o.Is("", "Namespace") {
		return c.contents()[container{target: o.Owner.Target(), namespace: o.Name}]
	}
	return nil
}

// Dependencies returns, for each entry of an owner's dependsOn, the owner that it names, or nil.
func (c *Cluster) Dependencies(o *Owner) []*Owner {
	found := make([]*Owner, len(o.Spec.DependsOn))
	for i, ref := range o.Spec.DependsOn {
		ref.Kind = o.ID.Kind
		found[i] = c.Owner(ref.In(o.ID.Namespace))
	}
	return found
}
