package pipeline

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
)

// otherSide is the version that tells a run's new findings from its old ones: a base, or what is published.
// Its findings are placed in the files of this run.
type otherSide interface {
	// findings returns those about each of the artifacts, by name, that it has not returned before.
	findings(ctx context.Context, artifacts []*checkedArtifact, keys *sops.Keys) map[string][]report.Finding
	// fleetFindings does so for the rules over whole clusters. own has the run's findings of those rules.
	fleetFindings(ctx context.Context, artifacts []*checkedArtifact, own []report.Finding, keys *sops.Keys) map[string][]report.Finding
}

// novelty is the state of telling new findings from old. Its zero value marks nothing.
type novelty struct {
	other   otherSide
	earlier map[string]*report.Earlier
}

func (n *novelty) learn(byArtifact map[string][]report.Finding) {
	for name, findings := range byArtifact {
		n.about(name).Add(findings...)
	}
}

func (n *novelty) about(artifact string) *report.Earlier {
	if n.earlier == nil {
		n.earlier = map[string]*report.Earlier{}
	}
	if n.earlier[artifact] == nil {
		n.earlier[artifact] = &report.Earlier{}
	}
	return n.earlier[artifact]
}

// markChecked marks the findings of artifacts that were just checked. The other side is read only for one that has any.
func (r *run) markChecked(ctx context.Context, checked []*checkedArtifact, keys *sops.Keys) {
	if r.novelty.other == nil {
		return
	}
	faulty := slices.DeleteFunc(slices.Clone(checked), func(a *checkedArtifact) bool { return len(a.findings) == 0 })
	r.novelty.learn(r.novelty.other.findings(ctx, faulty, keys))
	for _, a := range faulty {
		r.mark(a.spec.Name, a.findings)
	}
}

// markFleet marks the findings of the rules over whole clusters, which are grouped by artifact.
func (r *run) markFleet(ctx context.Context, byArtifact map[*checkedArtifact][]report.Finding, keys *sops.Keys) {
	var own []report.Finding
	for _, findings := range byArtifact {
		own = append(own, findings...)
	}
	if r.novelty.other == nil || len(own) == 0 {
		return
	}
	r.novelty.learn(r.novelty.other.fleetFindings(ctx, inSelectionOrder(r.checked), own, keys))
	for a, findings := range byArtifact {
		r.mark(a.spec.Name, findings)
	}
}

// mark sets New on the findings of an artifact's checks, and under OnlyNew makes warnings of the old errors.
func (r *run) mark(artifact string, findings []report.Finding) {
	r.novelty.about(artifact).Mark(findings)
	for i, f := range findings {
		if f.Severity == report.SeverityError && r.excuses(f) {
			findings[i].Severity, findings[i].Excused = report.SeverityWarning, true
		}
	}
}

// excuses reports whether f is old, and may be a warning for that. A secret never is, since each push hands it out
// again. Nor is an error that cannot be skipped: it says that the check did not finish.
func (r *run) excuses(f report.Finding) bool {
	isSecret := f.Rule == report.RulePlainSecret || f.Rule == report.RulePrivateKey
	return r.Checks.OnlyNew && f.IsOld() && !isSecret && slices.Contains(report.SkippableRules(), string(f.Rule))
}

// markRest calls new all that no check found, such as a registry's failure.
func (r *run) markRest() {
	if r.novelty.other != nil {
		new(report.Earlier).Mark(r.findings)
	}
}
