package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fluxpack/fluxpack/internal/report"
)

// withoutRepeats drops, of the changes behind pins, what the pinned artifact's own comparison shows too.
// What is left comes from the root, as through a changed spec, or from a version that only the root still pins.
func withoutRepeats(entries []*entry) []*entry {
	type key struct {
		action                          report.Action
		artifact, kind, namespace, name string
	}
	keyOf := func(e *entry) key {
		return key{e.Action, e.subject.Artifact, e.Kind, e.subject.Namespace, e.subject.Name}
	}
	shown := map[key]map[report.Field]bool{}
	for _, e := range entries {
		if e.Type != typeObject || e.subject.PinnedBy != "" {
			continue
		}
		if shown[keyOf(e)] == nil {
			shown[keyOf(e)] = map[report.Field]bool{}
		}
		for _, f := range e.Fields {
			shown[keyOf(e)][f] = true
		}
	}
	return slices.DeleteFunc(entries, func(e *entry) bool {
		k := keyOf(e)
		if shown[k] == nil {
			k.namespace = "" // only the root may know the targetNamespace
		}
		if e.subject.PinnedBy == "" || shown[k] == nil {
			return false
		}
		e.Fields = slices.DeleteFunc(e.Fields, func(f report.Field) bool { return shown[k][f] })
		return len(e.Fields) == 0
	})
}

// group merges the changes that read the same, and puts removals first. It sees
// only masked text, so a group does not tell that two secrets are equal.
func group(entries []*entry) []report.Change {
	type member struct {
		group   int
		subject report.Subject
	}
	groups := []report.Change{}
	index, listed := map[string]int{}, map[member]bool{}
	for _, e := range entries {
		key := fmt.Sprintf("%#v", e.Change)
		i, seen := index[key]
		if !seen {
			i, index[key], groups = len(groups), len(groups), append(groups, e.Change)
		}
		// A root that pins another root has all that is behind that one too.
		if m := (member{i, e.subject}); !listed[m] {
			listed[m], groups[i].Subjects = true, append(groups[i].Subjects, e.subject)
		}
	}
	slices.SortStableFunc(groups, func(a, b report.Change) int {
		return cmp.Or(
			cmp.Compare(slices.Index(actionOrder, a.Action), slices.Index(actionOrder, b.Action)),
			cmp.Compare(b.Type, a.Type), // objects, files, directories
		)
	})
	return groups
}
