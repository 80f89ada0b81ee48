package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
)

// Headline sums up a report in one line: the totals, what Flux would destroy, and what the guards would say.
// It has no text of users.
func Headline(rep *report.Report) string {
	d := rep.Diff
	switch {
	case d == nil:
		return "Nothing was compared."
	case !d.Changed && len(d.Guards) == 0:
		return "No difference."
	}
	sentences := []string{totals(d), forecast(Outcomes(rep)), guardVerdict(rep)}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

// totals counts each object once, and the files for which no object stands.
func totals(d *report.Diff) string {
	if !d.Changed {
		return "No difference."
	}
	type key struct {
		action                          report.Action
		kind, artifact, namespace, name string
		path                            string
	}
	var objects, files report.Counts
	staying, seen := 0, map[key]bool{}
	for _, c := range d.Changes {
		for _, s := range c.Subjects {
			switch k := (key{c.Action, c.Kind, s.Artifact, s.Namespace, s.Name, s.Path}); {
			case seen[k]:
				continue
			case c.Stays:
				seen[k] = true
				staying++
			case c.Type == typeObject:
				seen[k] = true
				count(&objects, c.Action)
			default:
				count(&files, c.Action)
			}
		}
	}
	changed := 0
	for _, a := range d.Artifacts {
		if a.Changed {
			changed++
		}
	}
	var parts []string
	if objects != (report.Counts{}) {
		parts = append(parts, "objects: "+tally(objects))
	}
	if staying > 0 {
		parts = append(parts, counted(staying, "object")+" left with no owner")
	}
	if files != (report.Counts{}) {
		parts = append(parts, "files: "+tally(files))
	}
	return fmt.Sprintf("Artifacts that differ: %d of %d (%s).", changed, len(d.Artifacts), strings.Join(parts, "; "))
}

func forecast(outcomes []Outcome) string {
	number := map[report.EffectKind]int{}
	for _, o := range outcomes {
		number[o.Effect.Effect]++
	}
	var parts []string
	for _, kind := range effectOrder {
		if number[kind] > 0 && kind != report.EffectOrphan { // the totals have those
			parts = append(parts, effectVerbs[kind]+" "+counted(number[kind], "object"))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "Flux would " + strings.Join(parts, " and ") + "."
}

func guardVerdict(rep *report.Report) string {
	switch guards := rep.Diff.Guards; {
	case report.HasErrors(guards):
		return "The guards would refuse this."
	case len(guards) > 0:
		return "The guards would let it through, with " + counted(len(guards), "warning") + "."
	case rep.DryRun: // two addresses are no rehearsal of a push, and no guard has seen them
		return "The guards would let it through."
	}
	return ""
}

// IsOld reports whether a finding is a warning that the other side has too. A diff only counts those.
func IsOld(f report.Finding) bool {
	return f.New != nil && !*f.New && f.Severity != report.SeverityError
}

// OldFindings says how many findings are old, each once however many artifacts have it. It returns "" for none.
func OldFindings(findings []report.Finding) string {
	old := map[report.Finding]bool{}
	for _, f := range findings {
		if IsOld(f) {
			f.Artifact, f.New = "", nil
			old[f] = true
		}
	}
	if len(old) == 0 {
		return ""
	}
	return "Not shown: " + counted(len(old), "older warning") + ", which fluxpack check lists."
}
