package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

// attempts is what a push with KeepGoing carries from one attempt to the next. It is empty in any other run.
type attempts struct {
	// leftBehind has the artifacts that have failed, with the report's entry as it was then.
	leftBehind map[string]*report.Artifact
	// settled has the findings about those artifacts, and about fetching.
	settled []report.Finding
	// unpinning has the packed artifacts that pin nothing. No failure of another changes them, so they are built once.
	unpinning map[string]*packedArtifact
	// kept has, for each root, what it keeps of the artifacts that are left behind.
	kept map[string]*keptPins
}

func (at *attempts) isLeftBehind(name string) bool { return at.leftBehind[name] != nil }

// pushWhatPasses publishes the artifacts that have no error. The rules over whole clusters and the guards find a fault
// only after a root has pinned the artifact that has it. So each attempt takes all that is left from its files to the
// guards, and what is published is exactly what the last attempt has judged.
func (r *run) pushWhatPasses(ctx context.Context, selected []*selectedArtifact, opts Publishing) {
	// A warning that is raised to an error stops the whole push if it is about the selection or the checkout.
	if r.failed() {
		return
	}
	asm := r.startAssembly(ctx, selected)
	if slices.ContainsFunc(r.findings, func(f report.Finding) bool {
		return f.Rule == report.RuleProvenance && f.Severity == report.SeverityError
	}) {
		return
	}
	r.leftBehind, r.unpinning = map[string]*report.Artifact{}, map[string]*packedArtifact{}
	r.settled, r.findings = r.findings, nil
	defer func() { r.findings = append(r.settled, r.findings...) }()

	unfetched := map[string]bool{}
	for _, a := range selected {
		unfetched[a.spec.Name] = true
	}
	for _, a := range slices.Concat(asm.levels...) {
		delete(unfetched, a.spec.Name)
	}
	r.leaveBehind(unfetched)

	for len(r.leftBehind) < len(selected) {
		for i, level := range asm.levels {
			asm.levels[i] = slices.DeleteFunc(level, func(a *fetchedArtifact) bool { return r.isLeftBehind(a.spec.Name) })
		}
		r.judgeAttempt(ctx, asm, opts)
		if !r.failed() {
			r.apply(ctx, r.guarded, nil, opts)
			r.reportLeftBehind()
			return
		}
		failed := r.failedByThemselves()
		if len(failed) == 0 || ctx.Err() != nil {
			return
		}
		r.leaveBehind(failed)
	}
}

// judgeAttempt takes the artifacts of asm through the guards, or as far as the first stage that has an error.
func (r *run) judgeAttempt(ctx context.Context, asm assembly, opts Publishing) {
	r.readKeptPins(ctx, slices.Concat(asm.levels...))
	if r.failed() {
		return
	}
	planned := r.planLevels(ctx, asm, func() *push.Prefetched { return nil })
	if r.failed() {
		return
	}
	r.recordVerdicts(r.guardPushes(ctx, planned, opts.Leave))
	for _, a := range r.guarded {
		r.refuseLossBehindOmission(a)
		r.refuseFollowed(a)
	}
}

// refuseFollowed fails the artifacts that lose objects in a refused root's clusters, if those follow them by tag.
// Moving that tag would do what the root's guards have refused, though the root stays as it is.
func (r *run) refuseFollowed(root *guardedArtifact) {
	verdict, pinned := root.guarded.Verdict(), r.pinnedBy(root.selectedArtifact)
	refusal := slices.IndexFunc(verdict.Findings, func(f report.Finding) bool {
		return f.Rule == report.RuleDelete && f.Severity == report.SeverityError
	})
	if refusal < 0 || slices.ContainsFunc(pinned, r.hasError) {
		return
	}
	losing := map[string]bool{}
	for _, forecast := range verdict.Forecasts {
		for _, e := range forecast.Effects {
			// What only goes with another artifact's Namespace or CRD is no edit of its own artifact.
			if e.Destroys() && e.Cause != effect.Contained && e.Held.Owner.Artifact != nil {
				losing[e.Held.Owner.Artifact.Config.Name] = true
			}
		}
	}
	for _, name := range pinned {
		if !losing[name] || !r.isFollowed(name) {
			continue
		}
		f := verdict.Findings[refusal]
		f.Artifact, f.Message = name, fmt.Sprintf("artifact %s follows the tag of %s, and %s", root.spec.Name, name, f.Message)
		r.add(name, f)
	}
}

// isFollowed reports whether a selected artifact has a sync include that follows the tag of the named one.
func (r *run) isFollowed(name string) bool {
	return slices.ContainsFunc(r.selected, func(a *selectedArtifact) bool {
		return slices.ContainsFunc(a.spec.Include, func(in config.Include) bool {
			return in.Pin == config.PinTag && pinsOf(a.spec.Name, in.Sync, name)
		})
	})
}

func (r *run) hasError(name string) bool {
	return slices.ContainsFunc(r.findings, func(f report.Finding) bool { return f.Artifact == name && f.Severity == report.SeverityError })
}

// pinnedBy returns the names of the artifacts that a pins, at any depth.
func (r *run) pinnedBy(a *selectedArtifact) []string {
	names := slices.Clone(a.pins)
	for _, name := range a.pins {
		names = append(names, r.pinnedBy(r.byName[name])...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// failedByThemselves returns the artifacts that have an error, but for those that pin one of them: a root may pass once
// it keeps what it has published. It returns none if the run itself has an error.
func (r *run) failedByThemselves() map[string]bool {
	if r.hasError("") {
		return nil
	}
	failed := map[string]bool{}
	for _, a := range r.selected {
		if !r.isLeftBehind(a.spec.Name) && r.hasError(a.spec.Name) && !slices.ContainsFunc(r.pinnedBy(a), r.hasError) {
			failed[a.spec.Name] = true
		}
	}
	// An artifact that fails its own check may be why the rules over whole clusters blame another.
	unpacked := maps.Clone(failed)
	for _, a := range r.packed {
		delete(unpacked, a.spec.Name)
	}
	if len(unpacked) > 0 {
		return unpacked
	}
	return failed
}

// leaveBehind settles what the attempt has found about the failed artifacts, and forgets the rest of it.
func (r *run) leaveBehind(failed map[string]bool) {
	for _, entry := range r.report(nil).Artifacts {
		if failed[entry.Name] {
			entry.Status, r.leftBehind[entry.Name] = report.Failed, entry
		}
	}
	r.settled = append(r.settled, slices.DeleteFunc(r.findings, func(f report.Finding) bool { return !failed[f.Artifact] })...)
	for _, a := range r.packed {
		if len(a.pins) == 0 {
			r.unpinning[a.spec.Name] = a
		}
	}
	r.results = results{selected: r.selected, dryRun: r.dryRun, attempts: r.attempts}
	r.findings, r.sets = nil, nil
	if r.Checks.OnlyNew {
		// Each old finding excuses one finding, and the next attempt meets the same ones again.
		r.novelty = novelty{}
		r.compareWithPublished()
	}
	r.indexTargets()
}

// reusePacked records the artifacts of a level that an earlier attempt has packed, and returns them and the others.
func (r *run) reusePacked(level []*fetchedArtifact) (reused []*packedArtifact, others []*fetchedArtifact) {
	for _, fetched := range level {
		a := r.unpinning[fetched.spec.Name]
		if a == nil {
			others = append(others, fetched)
			continue
		}
		r.prepared, r.composed = append(r.prepared, a.preparedArtifact), append(r.composed, a.composedArtifact)
		r.checked, r.packed = append(r.checked, a.checkedArtifact), append(r.packed, a)
		r.add(a.spec.Name, a.findings...)
		reused = append(reused, a)
	}
	return reused, others
}

// reportLeftBehind adds the error that tells a partial push from one that wrote nothing, whatever made the artifacts fail.
func (r *run) reportLeftBehind() {
	if len(r.leftBehind) == 0 {
		return
	}
	r.add("", report.Findingf(true, report.RuleLeftBehind, report.Place{},
		"the push went on without %d of its %d artifacts, whose tags stay: %s",
		len(r.leftBehind), len(r.selected), strings.Join(slices.Sorted(maps.Keys(r.leftBehind)), ", ")).Fix("mend their errors, and push again"))
}
