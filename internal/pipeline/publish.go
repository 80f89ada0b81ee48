package pipeline

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Publishing is what push and promote share.
type Publishing struct {
	// Tags replace those of the config. Captures fill them.
	Tags []string
	// DryRun stops after planning and the guards, which only read.
	DryRun bool
	// KeepGoing has a push publish the artifacts that pass, though others fail.
	KeepGoing bool
	// Repair has a push ask for the blobs of the manifests that it keeps, and upload those that are lost.
	Repair bool
	guard.Leave
	// Signer may be nil.
	Signer push.Signer
}

// publishedArtifact is an artifact whose plan was carried out, or would have been in a dry run.
type publishedArtifact struct {
	*guardedArtifact
	// status is report.Failed if the plan was not finished.
	status report.Status
	signed bool
}

// recordVerdicts adds what the guards found to the run.
func (r *run) recordVerdicts(guarded []*guardedArtifact) {
	r.guarded = guarded
	for _, a := range guarded {
		findings := a.guarded.Verdict().Findings
		if r.add(a.spec.Name, findings...); report.HasErrors(findings) {
			markFailed(r, a)
		}
	}
	r.addOutsideWarnings()
}

// publish records what the guards found and, unless the run has any error, applies the plans.
func (r *run) publish(ctx context.Context, guarded []*guardedArtifact, untagged []*push.Plan, opts Publishing) {
	if r.recordVerdicts(guarded); !r.failed() {
		r.apply(ctx, guarded, untagged, opts)
	}
}

// apply uploads the artifacts and moves their tags.
// untagged are published manifests that the artifacts pin. They get no tag, and are signed before any tag moves.
func (r *run) apply(ctx context.Context, guarded []*guardedArtifact, untagged []*push.Plan, opts Publishing) {
	plans := make([]push.Guarded, len(guarded))
	for i, a := range guarded {
		plans[i] = a.guarded
	}
	if !opts.DryRun {
		signer := r.strict(opts.Signer)
		warnings, err := push.SignPinned(ctx, r.Remotes.Registry, untagged, signer)
		r.add("", warnings...)
		r.fail(err)
		if r.failed() {
			markFailed(r, guarded...)
			return
		}
		advance := r.Progress.Stage("Publishing", len(plans), "artifact")
		r.fail(push.Apply(ctx, r.Remotes.Registry, plans, signer, func(*push.Plan) { advance() }))
	}
	for _, a := range guarded {
		r.published = append(r.published, &publishedArtifact{a, a.plan.Status, a.plan.Signed})
		r.add(a.spec.Name, a.plan.LateWarnings...)
	}
}
