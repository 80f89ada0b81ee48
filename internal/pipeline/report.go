package pipeline

import (
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// results holds the values that each stage has returned, for all levels so far.
type results struct {
	selected   []*selectedArtifact
	prepared   []*preparedArtifact
	composed   []*composedArtifact
	checked    []*checkedArtifact
	packed     []*packedArtifact
	planned    []*plannedArtifact
	promotions []*plannedPromotion
	compared   []*comparedArtifact
	rebased    []*rebasedArtifact
	guarded    []*guardedArtifact
	published  []*publishedArtifact
	tracked    []*trackedArtifact
	// stopped has the artifacts for which a stage failed.
	stopped []*selectedArtifact
	attempts

	dryRun      bool
	diff        *report.Diff
	lockChanges []report.Pin
	objects     []report.Object
	images      []string
	history     []report.Move
}

// report describes each selected artifact as far as it got. Later stages overwrite what earlier ones say.
func (res *results) report(findings []report.Finding) *report.Report {
	entries := make([]*report.Artifact, len(res.selected))
	for _, a := range res.selected {
		entries[a.index] = a.newEntry()
	}
	describeAll(entries, res.prepared)
	describeAll(entries, res.composed)
	describeAll(entries, res.checked)
	describeAll(entries, res.packed)
	describeAll(entries, res.planned)
	describeAll(entries, res.promotions)
	describeAll(entries, res.compared)
	describeAll(entries, res.rebased)
	describeAll(entries, res.guarded)
	describeAll(entries, res.published)
	describeAll(entries, res.tracked)
	for _, a := range res.stopped {
		entries[a.index].Status = report.Failed
	}
	for _, a := range res.selected {
		if earlier := res.leftBehind[a.spec.Name]; earlier != nil {
			entries[a.index] = earlier
		}
	}
	for _, a := range res.planned {
		if a.plan.Status == push.Absent {
			entries[a.index] = nil
		}
	}

	rep := report.New()
	rep.DryRun, rep.Diff, rep.Pins = res.dryRun, res.diff, res.lockChanges
	rep.Objects, rep.Images, rep.History = res.objects, res.images, res.history
	rep.Artifacts = slices.DeleteFunc(entries, func(e *report.Artifact) bool { return e == nil })
	rep.Add("", findings...)
	return rep
}

// described is a stage's value that adds to its artifact's entry in the report.
type described interface {
	staged
	describe(*report.Artifact)
}

func describeAll[A described](entries []*report.Artifact, artifacts []A) {
	for _, a := range artifacts {
		a.describe(entries[a.selection().index])
	}
}

func (a *selectedArtifact) newEntry() *report.Artifact {
	e := report.NewArtifact(a.spec.Name)
	e.Tags, e.Pins, e.Commit = a.tags, a.pins, a.commit
	if a.spec.URL != "" {
		e.Repository = a.spec.Repository.String()
	}
	return e
}

func (a *preparedArtifact) describe(e *report.Artifact) {
	e.Sources = append(e.Sources, describeSources(a.sources)...)
}

func (a *composedArtifact) describe(e *report.Artifact) {
	e.Sources = append(e.Sources, describeSources(a.content.Vendored)...)
	e.Files = a.content.Files.Len()
	e.Paths = unbuiltPaths(a.content)
	hidden := map[string]int{}
	for _, rule := range a.content.Hidden {
		hidden[rule.String()]++
	}
	for _, rule := range slices.Sorted(maps.Keys(hidden)) {
		e.Ignored = append(e.Ignored, report.Ignored{Rule: rule, Files: hidden[rule]})
	}
}

func (a *checkedArtifact) describe(e *report.Artifact) { e.Paths = a.paths }

func (a *packedArtifact) describe(e *report.Artifact) {
	e.Status, e.ContentDigest = report.Built, a.artifact.ContentDigest
	a.describeDigest(e, a.artifact.Manifest.Digest)
}

func (a *plannedArtifact) describe(e *report.Artifact) {
	e.PreviousDigest, e.Tags, e.KeepsContent = a.plan.PreviousDigest, a.plan.Tags, a.plan.KeepsContent()
	a.describeDigest(e, a.plan.Digest)
}

func (a *plannedPromotion) describe(e *report.Artifact) {
	e.Status, e.ContentDigest = report.Built, a.plan.Annotations[pack.ContentAnnotation]
	e.Pinned, e.Commit = a.pinnedURLs, guard.CommitOf(a.plan.Annotations)
}

func (a *comparedArtifact) describe(e *report.Artifact) { e.Status = a.plan.Status }

func (a *guardedArtifact) describe(e *report.Artifact) {
	verdict := a.guarded.Verdict()
	e.Commit, e.Files = guard.CommitOf(a.plan.Annotations), a.fileCount
	e.Deleted, e.Effects = verdict.Deleted, effect.Report(verdict.Forecasts)
}

func (a *publishedArtifact) describe(e *report.Artifact) {
	e.Status, e.Signed, e.Repaired = a.status, a.signed, a.plan.Repaired
	e.Held = a.plan.Author.Action == history.Rollback && a.status != report.Failed
}

func (a *selectedArtifact) describeDigest(e *report.Artifact, digest string) {
	e.Digest = digest
	if a.spec.URL != "" {
		e.URL = a.spec.Repository.WithDigest(digest).URL()
	}
}

func describeSources(versions []compose.Pin) []report.Source {
	sources := make([]report.Source, len(versions))
	for i, v := range versions {
		sources[i] = report.Source(v)
	}
	return sources
}

// unbuiltPaths lists the paths of an artifact that no check has built.
func unbuiltPaths(content *compose.Result) []report.Path {
	paths := make([]report.Path, len(content.Paths))
	for i, p := range content.Paths {
		paths[i] = report.Path{Path: p.Dir}
	}
	return paths
}
