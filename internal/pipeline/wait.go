package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/live"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Waiting says what Wait waits for, and in which cluster.
type Waiting struct {
	// From has a report or an address. With neither, the digests are those that the tags hold.
	From Origin
	// Tags replace those of the config or of the report.
	Tags    []string
	Cluster *live.Client
	// Namespaces, unless empty, are the only ones to look in.
	Namespaces []string
	// Log is told of progress. A line can hold any text of the cluster.
	Log func(line string)
}

// Wait returns once a cluster has applied the published artifacts and all below them is ready, or has failed to.
func Wait(ctx context.Context, req Request, opts Waiting) *report.Report {
	r := start(req)
	goals, err := r.goals(ctx, opts)
	if err != nil || r.failed() {
		return r.finish(err)
	}
	likely := []string{config.DefaultNamespace}
	for _, a := range r.selected {
		if a.spec.Flux.Namespace != "" {
			likely = append(likely, a.spec.Flux.Namespace)
		}
	}
	r.Progress.Stage("Waiting for", len(r.selected), "artifact")
	outcome, err := opts.Cluster.Wait(ctx, goals, live.Options{
		Only: opts.Namespaces, Likely: likely, Log: opts.Log, Resolve: r.Remotes.Registry.Head, FollowTags: !opts.From.hasDigests(),
	})
	r.add("", outcome.Findings...)
	rep := r.finish(err)
	// These only explain the error that ended the wait, so check.error does not raise them.
	rep.Add("", outcome.Pending...)
	for i, a := range r.selected {
		describeRollout(rep, rep.Artifacts[i], a, goals[i], outcome.Objects[a.spec.Name])
	}
	return rep
}

// hasDigests reports whether the origin says itself which digests are meant.
func (o Origin) hasDigests() bool { return o.Report != nil || o.Ref != nil && o.Ref.Digest != "" }

func describeRollout(rep *report.Report, e *report.Artifact, a *selectedArtifact, goal *live.Goal, objects []report.FluxObject) {
	has := func(phases ...report.Phase) bool {
		return slices.ContainsFunc(objects, func(o report.FluxObject) bool { return slices.Contains(phases, o.Phase) })
	}
	hasError := slices.ContainsFunc(rep.Findings, func(f report.Finding) bool {
		return f.Severity == report.SeverityError && f.Artifact == e.Name
	})
	e.Rollout = objects
	switch {
	case hasError || has(report.PhaseFailed, report.PhaseBlocked):
		e.Status = report.Failed
	case has(report.PhasePending, report.PhaseDenied) || len(objects) == 0 && rep.Failed():
		e.Status = report.Pending
	case len(objects) == 0:
		e.Status = report.Unused
	default:
		e.Status = report.Ready
	}
	if len(goal.Versions) > 0 {
		a.describeDigest(e, goal.Versions[0].Digest)
	}
	// A root can pin another digest than the tag holds, and the first object is the source.
	if e.Status == report.Ready && strings.Contains(objects[0].Revision, "sha256:") {
		a.describeDigest(e, objects[0].Revision[strings.LastIndex(objects[0].Revision, "sha256:"):])
	}
}
