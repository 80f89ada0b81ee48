package report

// The statuses that `wait` gives, beside Failed.
const (
	// Ready means that the cluster has applied the artifact, and that everything below it is ready.
	Ready Status = "ready"
	// Pending means that the wait ended before the cluster had a verdict.
	Pending Status = "pending"
	// Unused means that no source in the cluster selects the artifact.
	Unused Status = "unused"
)

// Phase is how far one of Flux's objects is with the revision that was waited for.
type Phase string

// The phases.
const (
	PhaseReady   Phase = "ready"
	PhasePending Phase = "pending"
	PhaseFailed  Phase = "failed"
	// PhaseBlocked means that it will never get the revision: a person has suspended it, or its tag has moved on.
	PhaseBlocked Phase = "blocked"
	// PhaseSuspended means that it is suspended, but by its own manifest or with nothing left to apply.
	PhaseSuspended Phase = "suspended"
	// PhaseDenied means that it may not be read.
	PhaseDenied Phase = "denied"
	// PhaseSkipped means that it is outside the namespaces that were given.
	PhaseSkipped Phase = "skipped"
)

// FluxObject is a source, a Kustomization or a HelmRelease as `wait` last saw it.
type FluxObject struct {
	// Object is KIND/NAMESPACE/NAME.
	Object string `json:"object"`
	Phase  Phase  `json:"phase"`
	// Revision is what it holds, or has last applied or tried.
	Revision string `json:"revision,omitempty"`
	Message  string `json:"message,omitempty"`
}
