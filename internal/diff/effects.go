package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
)

// effectOrder has the worst first.
var effectOrder = []report.EffectKind{report.EffectDelete, report.EffectRecreate, report.EffectFail, report.EffectOrphan}

// effectVerbs complete "Flux would".
var effectVerbs = map[report.EffectKind]string{
	report.EffectDelete: "delete", report.EffectRecreate: "recreate", report.EffectFail: "fail to update", report.EffectOrphan: "orphan",
}

// Outcome is what Flux would do to an object, in all artifacts that say so.
type Outcome struct {
	report.Effect
	// In names the artifacts, each with its cluster if it has several.
	In []string
}

// Label says in a word or two what becomes of the object.
func (o Outcome) Label() string {
	return map[report.EffectKind]string{
		report.EffectDelete: "deleted", report.EffectRecreate: "recreated", report.EffectFail: "not updated", report.EffectOrphan: staysText,
	}[o.Effect.Effect]
}

// Where names the artifacts within a sentence.
func (o Outcome) Where() string { return few(o.In) }

// ownEffects returns each artifact's effects, without those that an artifact that it pins has too.
// A generated object that only changes its hash is no loss, and is left out. So is the deletion of one that the root
// recreates, since it only moves to another artifact.
func ownEffects(artifacts []*report.Artifact) map[string][]report.Effect {
	type key struct {
		effect report.EffectKind
		object string
	}
	byName, moved := map[string]*report.Artifact{}, map[string]map[string]bool{}
	for _, a := range artifacts {
		byName[a.Name], moved[a.Name] = a, map[string]bool{}
	}
	own := map[string][]report.Effect{}
	for _, a := range artifacts {
		said, visited := map[key]bool{}, map[string]bool{a.Name: true}
		recreated := map[string]bool{}
		for _, e := range a.Effects {
			recreated[e.Object] = recreated[e.Object] || e.Effect == report.EffectRecreate
		}
		for queue := slices.Clone(a.Pins); len(queue) > 0; queue = queue[1:] {
			pinned := byName[queue[0]]
			if pinned == nil || visited[pinned.Name] {
				continue
			}
			visited[pinned.Name], queue = true, append(queue, pinned.Pins...)
			for _, e := range pinned.Effects {
				said[key{e.Effect, e.Object}] = true
				if e.Effect == report.EffectDelete && recreated[e.Object] {
					moved[pinned.Name][e.Object] = true
				}
			}
		}
		own[a.Name] = slices.DeleteFunc(slices.Clone(a.Effects), func(e report.Effect) bool { return e.Rehashed || said[key{e.Effect, e.Object}] })
	}
	for name, effects := range own {
		own[name] = slices.DeleteFunc(effects, func(e report.Effect) bool { return e.Effect == report.EffectDelete && moved[name][e.Object] })
	}
	return own
}

// Outcomes returns the worst effect on each object of a report, the worst first.
func Outcomes(rep *report.Report) []Outcome {
	own := ownEffects(rep.Artifacts)
	var all []Outcome
	for _, a := range rep.Artifacts {
		for _, e := range own[a.Name] {
			in := a.Name
			if e.Cluster != "" {
				in += " (" + e.Cluster + ")"
			}
			all = append(all, Outcome{e, []string{in}})
		}
	}
	slices.SortStableFunc(all, func(a, b Outcome) int {
		return cmp.Or(slices.Index(effectOrder, a.Effect.Effect)-slices.Index(effectOrder, b.Effect.Effect), strings.Compare(a.Object, b.Object))
	})
	var outcomes []Outcome
	index := map[string]int{}
	for _, o := range all {
		if i, seen := index[o.Object]; !seen {
			index[o.Object], outcomes = len(outcomes), append(outcomes, o)
		} else if outcomes[i].Effect.Effect == o.Effect.Effect {
			outcomes[i].In = union(outcomes[i].In, o.In...)
		}
	}
	return outcomes
}

// isLoss reports whether an outcome may cost data or uptime.
func (o Outcome) isLoss() bool {
	return o.Effect.Effect == report.EffectDelete || o.Effect.Effect == report.EffectRecreate
}

// Section is a part of a diff that lists outcomes.
type Section struct {
	Title    string
	Outcomes []Outcome
}

// Sections divides the outcomes of a report into what is lost and what is not. It leaves out an empty section.
func Sections(rep *report.Report) []Section {
	sections := []Section{{Title: "Data loss and recreation"}, {Title: "Left as it is"}}
	for _, o := range Outcomes(rep) {
		s := &sections[1]
		if o.isLoss() {
			s = &sections[0]
		}
		s.Outcomes = append(s.Outcomes, o)
	}
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Outcomes) == 0 })
}

// EffectLines returns, by artifact, at most two clauses that complete "Flux will": what it destroys, and what it leaves.
func EffectLines(rep *report.Report) map[string][]string {
	lines := map[string][]string{}
	for name, effects := range ownEffects(rep.Artifacts) {
		objects := map[report.EffectKind][]string{}
		for _, e := range effects {
			objects[e.Effect] = append(objects[e.Effect], e.Object)
		}
		for kinds := range slices.Chunk(effectOrder, 2) {
			var parts []string
			for _, kind := range kinds {
				if len(objects[kind]) > 0 {
					parts = append(parts, effectVerbs[kind]+" "+few(union(nil, objects[kind]...)))
				}
			}
			if len(parts) > 0 {
				lines[name] = append(lines[name], strings.Join(parts, "; "))
			}
		}
	}
	return lines
}
