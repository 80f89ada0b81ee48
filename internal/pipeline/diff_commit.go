package pipeline

import (
	"context"
	"runtime"
	"slices"

	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// DiffBase is Diff against a commit of the checkout. It asks no registry, except for sources.
func DiffBase(ctx context.Context, req Request, base Base) *report.Report {
	r := start(req)
	r.dryRun = true
	err := r.compareWithBase(ctx, base)
	if err == nil && !r.failed() {
		var pairs []diff.Pair
		var guards []report.Finding
		for _, a := range r.rebased {
			pairs, guards = append(pairs, a.versions), append(guards, a.verdict.Findings...)
		}
		err = r.recordDiff(ctx, pairs, guards)
	}
	return r.finish(err)
}

// CheckBase is Check, which also tells the findings that are new since a commit, and what Flux would do.
// What the guards would refuse is a warning, as the flags of the push are not known.
func CheckBase(ctx context.Context, req Request, base Base) *report.Report {
	r := start(req)
	err := r.compareWithBase(ctx, base)
	for _, a := range r.rebased {
		for _, f := range a.verdict.Findings {
			if f.Severity == report.SeverityError {
				f.Severity, f.Message = report.SeverityWarning, "a push would be refused: "+f.Message
			}
			r.add(a.spec.Name, f)
		}
	}
	return r.finish(err)
}

// rebasedArtifact is an artifact beside its version at the base. One that is gone has no After.
type rebasedArtifact struct {
	*selectedArtifact
	versions diff.Pair
	verdict  guard.Verdict
}

func (a *rebasedArtifact) describe(e *report.Artifact) {
	e.Deleted, e.Effects = a.verdict.Deleted, effect.Report(a.verdict.Forecasts)
	if a.versions.After == nil {
		e.Status = report.Removed
	}
}

// compareWithBase assembles the selected artifacts and their base, and sets r.rebased unless the run fails.
func (r *run) compareWithBase(ctx context.Context, base Base) error {
	selected, err := r.selectArtifacts(ctx, nil)
	if err != nil {
		return err
	}
	if err := r.buildBase(ctx, base); err != nil {
		return err
	}
	packed := r.assemble(ctx, selected)
	if r.failed() {
		return nil
	}
	gone, err := r.goneSinceBase(ctx)
	if err != nil {
		return err
	}
	rebased := runPureStage(ctx, r, runtime.GOMAXPROCS(0), packed, r.besideBase)
	if r.failed() {
		return nil
	}
	r.guardRebased(rebased)
	for _, old := range gone {
		a, err := r.removed(old)
		if err != nil {
			return err
		}
		rebased = append(rebased, a)
	}
	r.rebased = rebased
	return nil
}

// besideBase evaluates both versions. Equal content is one version, since a push would keep its manifest.
func (r *run) besideBase(a *packedArtifact) (_ *rebasedArtifact, err error) {
	versions := diff.Pair{Name: a.spec.Name}
	if versions.After, err = a.evaluation(); err != nil {
		return nil, err
	}
	if r.base.unchanged(a) != nil {
		versions.Before = versions.After
	} else if old := r.base.counterparts[a.spec.Name]; old != nil {
		versions.Before, err = old.evaluation()
	}
	return &rebasedArtifact{selectedArtifact: a.selection(), versions: versions}, err
}

// guardRebased judges each change as guard would, with the pinned artifacts first.
func (r *run) guardRebased(all []*rebasedArtifact) {
	named := map[string][]kube.ID{}
	for _, a := range slices.SortedStableFunc(slices.Values(all), func(a, b *rebasedArtifact) int { return a.level - b.level }) {
		policy := r.policyFor(a.spec, guard.Leave{})
		policy.Named = namedIn(a.pins, named)
		judge := guard.NewJudge(policy)
		judge.Change(addressOf(a.spec), guard.Change{Before: a.versions.Before, After: a.versions.After})
		a.verdict = judge.Verdict()
		a.verdict.Findings, named[a.spec.Name] = about(a.spec.Name, a.verdict.Findings), a.verdict.Named
	}
}

// goneSinceBase returns the artifacts of the base that the config no longer has, selected or not.
func (r *run) goneSinceBase(ctx context.Context) ([]*packedArtifact, error) {
	replaced := map[*packedArtifact]bool{}
	for _, old := range r.base.counterparts {
		replaced[old] = true
	}
	var gone []*packedArtifact
	for _, old := range r.base.packed {
		if replaced[old] {
			continue
		}
		all, err := r.candidates(ctx, []string{old.spec.Name})
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(all, func(c candidate) bool {
			return c.spec.Name == old.spec.Name || addressOf(c.spec) == addressOf(old.spec)
		}) {
			gone = append(gone, old)
		}
	}
	return gone, nil
}

// removed adds an artifact that is gone to the report. If another one pinned it, the effects on that one tell what
// becomes of its objects. Otherwise no push touches its tags, and clusters keep what they have.
func (r *run) removed(old *packedArtifact) (*rebasedArtifact, error) {
	before, err := old.evaluation()
	if err != nil {
		return nil, err
	}
	name := old.spec.Name
	a := &rebasedArtifact{selectedArtifact: r.addSelected(old.candidate, old.tags), versions: diff.Pair{Name: name, Before: before}}
	if root := r.base.rootOf(name); root != "" {
		a.verdict.Findings = about(name, []report.Finding{report.Warningf(report.RuleDelete, report.Place{},
			"artifact %s is gone; %s pinned it, so the effects on that one say what becomes of its objects", name, root)})
		return a, nil
	}
	a.verdict.Forecasts = effect.Of(before, nil)
	a.verdict.Findings = about(name, []report.Finding{report.Warningf(report.RuleDelete, report.Place{},
		"artifact %s is gone, but no push withdraws it: clusters keep the last version of %s", name, addressOf(old.spec)).
		Fix("delete its Kustomizations and its source from the clusters")})
	return a, nil
}

// rootOf returns the name of an artifact of the base that pins the named one, or "".
func (b *baseSide) rootOf(name string) string {
	// The config is asked, since a root need not be selected.
	for _, t := range b.templates {
		if root := t.AnyMatch(); pinsOf(root.Name, syncGlobs(root), name) {
			return t.NamePattern
		}
	}
	return ""
}
