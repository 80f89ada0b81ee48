package cluster

import (
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// IsGiven reports whether the object is one of check.given, which the cluster has from elsewhere. Its Owner then only
// says which artifact names it, and is in no cluster. Of a given Secret nothing but the header is known.
func (o *Object) IsGiven() bool { return o.givenIn != nil }

// readGiven returns the objects of the artifact's check.given.
func (a *Artifact) readGiven() []*Object {
	owner := &Owner{Artifact: a, State: Built, tree: -1, configured: configured{path: a.Config.Check.Of("given")}}
	owner.Root = owner
	for _, f := range a.Content.Given {
		for _, n := range f.Objects {
			header := kube.HeaderOf(n)
			owner.Objects = append(owner.Objects,
				&Object{Header: header, Node: n, Owner: owner, built: builder.Object{Header: header, Node: n}, givenIn: &f.Place})
		}
	}
	return owner.Objects
}

// locateGiven is Locate for a given object.
func (o *Object) locateGiven(field yamldoc.Path) Location {
	at := report.Place{Source: o.givenIn.Source, File: o.givenIn.File, Line: o.Node.Line}
	switch last, steps := field.Follow(o.Node); {
	case steps > 0 && last.Key != nil:
		at.Line = last.Key.Line
	case steps > 0:
		at.Line = last.Value.Line
	}
	return Location{Place: at}
}

// givenTo returns the given objects of a cluster: those of the artifact at its top, and then those of the artifacts that
// its owners read. Of several with one identity, the first counts.
func givenTo(top *Artifact, owners []*Owner) []*Object {
	var given []*Object
	artifacts, ids := map[*Artifact]bool{nil: true}, map[kube.ID]bool{}
	add := func(a *Artifact) {
		if artifacts[a] {
			return
		}
		artifacts[a] = true
		for _, o := range a.given() {
			if !ids[o.ID()] {
				ids[o.ID()], given = true, append(given, o)
			}
		}
	}
	add(top)
	for _, o := range owners {
		add(o.Artifact)
	}
	return given
}
