package diff

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/report"
)

// asRootsSee corrects what a pinned artifact's own comparison can only guess, since its root holds the Kustomizations:
// whether an object that leaves is kept, whether one that moves gets another owner, and that one goes to another artifact.
func asRootsSee(entries []*entry) []*entry {
	type key struct {
		action                                report.Action
		kind, artifact, path, namespace, name string
	}
	keyOf := func(action report.Action, e *entry, s report.Subject) key {
		return key{action, e.Kind, s.Artifact, s.Path, s.Namespace, s.Name}
	}
	inRoots, crossed := map[key][]*entry{}, map[key]bool{}
	for _, e := range entries {
		if e.subject.PinnedBy == "" {
			continue
		}
		k := keyOf(e.Action, e, e.subject)
		inRoots[k] = append(inRoots[k], e)
		if e.Action == report.ActionMoved && e.from.Artifact != e.subject.Artifact {
			crossed[keyOf(report.ActionRemoved, e, e.from)], crossed[keyOf(report.ActionAdded, e, e.subject)] = true, true
		}
	}
	isOwn := func(e *entry) bool { return e.Type == typeObject && e.subject.PinnedBy == "" }
	for _, e := range entries {
		known := inRoots[keyOf(e.Action, e, e.subject)]
		if !isOwn(e) || len(known) == 0 || e.Action != report.ActionRemoved && e.Action != report.ActionMoved {
			continue
		}
		e.Stays, e.Notes = true, nil
		for _, inRoot := range known {
			e.Stays, e.Notes = e.Stays && inRoot.Stays, union(e.Notes, inRoot.Notes...)
		}
	}
	return slices.DeleteFunc(entries, func(e *entry) bool {
		k := keyOf(e.Action, e, e.subject)
		return isOwn(e) && crossed[k] && inRoots[k] == nil
	})
}
