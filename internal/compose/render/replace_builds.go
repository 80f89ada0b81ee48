package render

import (
	"cmp"
	"slices"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// Builds says what a cluster's builds make of the objects that name sources. Their files alone may not tell which source
// they name, since a kustomization or a targetNamespace can give them a namespace, and a variable the rest.
type Builds map[Declaration][]*Outcome

// Declaration is the first line of an object in a file of the artifact.
type Declaration struct {
	File string
	Line int
}

// Outcome is an object as one build yields it.
type Outcome struct {
	Namespace string
	// Filled has the value of each field of its sourceRef that holds a variable, by its text.
	Filled map[string]string
}

// fill returns a reference with its variables filled in. A nil Outcome knows none.
func (b *Outcome) fill(ref flux.Ref) flux.Ref {
	if b != nil {
		for _, field := range fieldsOf(&ref) {
			*field = cmp.Or(b.Filled[*field], *field)
		}
	}
	return ref
}

// buildOf returns the build that counts for a reference of an object in a file, both given by their index, or nil.
// If the reference means another source in any build, it is that one, so that no edit leads this build astray.
func (r *replacer) buildOf(file string, object, reference int) *Outcome {
	if len(r.builds) == 0 {
		return nil
	}
	f, _ := r.original.File(file)
	objects := r.parser.Parse(f.Data).Objects()
	if object >= len(objects) {
		return nil // An edit has damaged the file, which its caller reports.
	}
	builds, refs := r.builds[Declaration{File: file, Line: objects[object].Line}], r.sourceRefsOf(objects[object])
	if len(builds) == 0 || reference >= len(refs) {
		return nil
	}
	return builds[max(0, slices.IndexFunc(builds, func(b *Outcome) bool {
		return r.follow(b.fill(flux.ReadRef(refs[reference])).In(b.Namespace)) != r.settings.Self()
	}))]
}
