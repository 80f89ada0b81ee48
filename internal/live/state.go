package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// state is what one reading of an object says about the revision that is waited for.
type state struct {
	phase   report.Phase
	message string
	// applied says that what the object hands down is that of the revision: a source's files, or an owner's objects.
	applied bool
	// wake says that a reconciliation would move a pending object on.
	wake bool
	// transient marks a failure that Flux tries again within seconds.
	transient bool
	// doubtful marks a failure that may be about an earlier revision.
	doubtful bool
}

func pending(format string, args ...any) state {
	return state{phase: report.PhasePending, message: fmt.Sprintf(format, args...)}
}

// waitingReasons are those of a condition Ready=False that is no verdict.
var waitingReasons = []string{
	"Progressing", "DependencyNotReady", "HealthCheckCanceled", "SourceNotReady", "NoSourceArtifact", "SourceUnavailable",
}

// failure returns Flux's message if the current spec has failed, with whatever revision.
func (o *object) failure() (message string, failed bool) {
	ready := o.condition("Ready")
	if ready.Status != "False" || slices.Contains(waitingReasons, ready.Reason) {
		return "", false
	}
	// This reason also stands for a source that is not there yet, or whose server is restarting.
	if ready.Reason == "ArtifactFailed" {
		return ready.Message, strings.Contains(ready.Message, "path not found") || strings.HasPrefix(ready.Message, "Could not load chart")
	}
	return ready.Message, true
}

// activity is the state of an object that has not come to a verdict, in Flux's words where those are current.
func (o *object) activity(otherwise string) state {
	ready, reconciling := o.condition("Ready"), o.condition("Reconciling")
	if _, failed := o.failure(); ready.Status == "False" && !failed {
		return pending("%s", ready.Message)
	}
	if reconciling.Reason == "Progressing" {
		return pending("%s", reconciling.Message)
	}
	return pending("%s", otherwise)
}

const notSeen = "Flux has not reconciled its current spec"

var blockedBySuspension = state{phase: report.PhaseBlocked, message: "it is suspended, so Flux will not bring it up to date"}

// suspension is the state of a suspended object. behind says that it lacks the revision.
func (o *object) suspension(behind bool) state {
	// Suspending makes one generation. Any further one is a change that Flux has not acted on.
	behind = behind || o.Metadata.Generation > o.lastCondition("Ready").ObservedGeneration+1
	if behind && !o.shippedSuspended() {
		return blockedBySuspension
	}
	return state{phase: report.PhaseSuspended, message: "it is suspended", applied: !behind}
}

// sourceState judges a source that should hold digest or, if that is "", whatever its spec selects.
func sourceState(o *object, digest string) state {
	_, held := flux.SplitRevision(o.Status.Artifact.Revision)
	holds := held != "" && (digest == "" || held == digest)
	if o.Spec.Suspend {
		return o.suspension(!holds)
	}
	if holds && o.observed() && !o.is("Stalled") {
		return state{phase: report.PhaseReady, applied: true}
	}

	// A source keeps its last failure while it tries again, and names the revision of the attempt apart from it.
	attempt := o.condition("Reconciling")
	named := digest != "" && strings.Contains(attempt.Message, digest)
	ofAnother := digest != "" && !named && strings.Contains(attempt.Message, "sha256:")
	followsTag := digest != "" && o.Spec.Ref.Digest == ""
	s := o.activity(notSeen)
	if message, failed := o.failure(); failed && !ofAnother && attempt.Reason != "Progressing" {
		s = state{phase: report.PhaseFailed, message: message, transient: !o.is("Stalled"), doubtful: followsTag && !named && !o.is("Stalled")}
	} else if !holds && o.observed() {
		s = o.activity("it holds " + cmp.Or(o.Status.Artifact.Revision, "nothing"))
	}
	s.wake = followsTag && !holds
	return s
}

// kustomizationState judges a Kustomization whose source holds revision. That is "" if the source is out of sight.
func kustomizationState(o *object, revision string) state {
	known := revision != ""
	revision = cmp.Or(revision, o.Status.LastAttemptedRevision)
	if o.Spec.Suspend {
		return o.suspension(o.Status.LastAppliedRevision != revision)
	}
	if o.is("Ready") && o.observed() && o.Status.LastAppliedRevision == revision {
		return state{phase: report.PhaseReady, applied: true}
	}

	// Flux records a revision as attempted only once it has found the path. The condition Reconciling names it from the start.
	attempt := o.condition("Reconciling").Message
	current := o.Status.LastAttemptedRevision == revision
	if known && strings.Contains(attempt, " revision ") {
		current = strings.Contains(attempt, " revision "+revision+" ")
	}
	message, failed := o.failure()
	s := o.activity(notSeen)
	switch {
	case failed && (current || o.is("Stalled")):
		s = state{phase: report.PhaseFailed, message: message}
	case failed:
		s = pending("it has not tried %s yet; an earlier revision failed: %s", revision, message)
		// When a source goes back to the revision that was last attempted, Flux waits for the retry interval.
		s.wake = o.Status.LastAttemptedRevision == revision
	case o.is("Ready") && o.Status.LastAppliedRevision != revision:
		s = pending("it has applied %s", o.Status.LastAppliedRevision)
	}
	// Health checks come after applying and pruning, and can take minutes to report the failure of a child.
	ready := o.condition("Ready")
	checking := ready.Status == "Unknown" && strings.HasPrefix(attempt, "Running health checks")
	s.applied = current && (checking || ready.Reason == "HealthCheckFailed")
	return s
}

// releaseState judges a HelmRelease. digest is that of its chart if an OCIRepository holds it, and else "".
// since is when the revision that has the HelmRelease reached the cluster.
func releaseState(o *object, digest string, since time.Time) state {
	current := digest == "" || o.Status.LastAttemptedRevisionDigest == digest
	if o.Spec.Suspend {
		return o.suspension(!current)
	}
	if current && o.is("Ready") && o.observed() && !o.is("Reconciling") {
		return state{phase: report.PhaseReady, applied: true}
	}

	message, failed := o.failure()
	ready := o.condition("Ready")
	ofHelm := slices.ContainsFunc([]string{"Install", "Upgrade", "Test", "Rollback", "Uninstall"}, func(action string) bool {
		return strings.HasPrefix(ready.Reason, action)
	})
	if !failed || ofHelm && !current {
		return o.activity("Flux has not released its current spec and chart")
	}
	// After Helm has rolled back, Ready reports the rollback, and these conditions have its cause.
	for _, name := range []string{"TestSuccess", "Released"} {
		if cause := o.condition(name); ofHelm && cause.Status == "False" && !strings.Contains(message, cause.Message) {
			message = cause.Message + "; " + message
		}
	}
	retries := o.Spec.Upgrade.Remediation.Retries
	if o.Status.LastAttemptedReleaseAction == "install" {
		retries = o.Spec.Install.Remediation.Retries
	}
	if ofHelm && retries > 0 && o.is("Reconciling") {
		return pending("Flux will try again: %s", message)
	}
	doubtful := o.readsMore() && !ready.LastTransitionTime.After(since)
	return state{phase: report.PhaseFailed, message: message, transient: !o.is("Stalled"), doubtful: doubtful}
}
