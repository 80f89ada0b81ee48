package apiserver

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Update returns the faults of applying next where the cluster holds held, beyond those that Create gives for next.
// It returns nil if held is invalid, since the cluster cannot hold it then. An unknown value changes nothing.
func (s Server) Update(held, next Object) (faults []Fault) {
	defer survive(func() { faults = nil })
	r, _ := s.resourceOf(next)
	if r == nil {
		return nil
	}
	was, now := documentOf(held), documentOf(next)
	if was.object["apiVersion"] != now.object["apiVersion"] {
		// The two would have to be converted, which for a custom kind takes a webhook.
		return nil
	}
	was, now = align(was, now)
	if reflect.DeepEqual(was.object, now.object) {
		return nil
	}
	old, d := newDraft(r.traits(), was), newDraft(r.traits(), now)
	if d.mistyped {
		return nil
	}
	g := gatesOf(s.minor())
	errs := r.update(g, old.object, d.object)
	if len(errs) == 0 || slices.ContainsFunc(s.Create(held), func(f Fault) bool { return f.Cause == Invalid }) {
		return nil
	}
	if c, ok := r.(custom); ok && c.definition.flaw() != nil {
		return nil
	}
	asNew := r.create(g, d.object)
	refusals := slices.DeleteFunc(d.locateAll(errs), func(e refusal) bool {
		return slices.ContainsFunc(asNew, func(n *field.Error) bool { return n.Field == e.Field && n.Type == e.Type && n.Detail == e.Detail }) ||
			slices.ContainsFunc(d.gaps, func(g gap) bool { return within(e.path, g.path) || d.ruleReads(e, g.path) })
	})
	for _, e := range d.onePerCause(refusals) {
		gives := func(g gates, object fields) bool {
			return slices.ContainsFunc(r.update(g, old.object, object), func(a *field.Error) bool { return a.Field == e.Field && a.Type == e.Type })
		}
		if d.custom == nil {
			e.dependsOnVersion = s.Minor > Newest || !gives(oldestGates, d.object) || !gives(Newest, d.object) || !gives(allGates, d.object)
		}
		if e.Field == "spec" && d.custom == nil {
			e.path = culprit(old.object, d.object, func(object fields) bool { return gives(g, object) })
		}
		// The server may refuse one change twice: as a change to its field, and as a change to the spec.
		if !slices.ContainsFunc(faults, func(f Fault) bool { return within(e.path, f.Path) }) {
			faults = append(faults, d.wordChange(e))
		}
	}
	return sorted(faults)
}

// culprit returns the first field of the spec whose change alone is refused, or else the spec.
func culprit(held, next fields, refused func(fields) bool) yamldoc.Path {
	spec := yamldoc.Keys("spec")
	was, _ := held["spec"].(fields)
	now, _ := next["spec"].(fields)
	for _, key := range slices.Concat(keysOf(now), keysOf(was)) {
		if !reflect.DeepEqual(was[key], now[key]) {
			trial := clone(held)
			if put(trial, spec.Key(key), now[key]); refused(trial) {
				return spec.Key(key)
			}
		}
	}
	return spec
}

// align makes two documents agree wherever one of them is unknown. What both lack stays unknown in both.
func align(a, b document) (document, document) {
	var both []yamldoc.Path
	borrow := func(to, from document) {
		for _, at := range to.unknown {
			if strings.Contains(lastOf(at).Key, "${") {
				at = parentOf(at)
			}
			if at.String() == "" || !exists(to.object, at) {
				continue
			}
			put(to.object, at, runtime.DeepCopyJSONValue(valueAt(from.object, at)))
			for _, other := range from.unknown {
				if within(other, at) {
					both = append(both, other)
				}
			}
		}
	}
	// A Secret has two places for one key.
	if a.object["kind"] == "Secret" && len(a.unknown)+len(b.unknown) > 0 {
		for _, at := range slices.Concat(a.unknown, b.unknown) {
			if len(at) == 2 && (at[0].Key == "data" || at[0].Key == "stringData") {
				for _, object := range []fields{a.object, b.object} {
					put(object, yamldoc.Keys("data", at[1].Key), nil)
					put(object, yamldoc.Keys("stringData", at[1].Key), nil)
				}
			}
		}
	}
	borrow(b, a)
	borrow(a, b)
	return document{a.object, both, a.sender}, document{b.object, both, b.sender}
}
