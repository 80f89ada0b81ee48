package live

import (
	"maps"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// grace is how long a failure must last where Flux tries again within seconds, as after an error of the registry.
const grace = 10 * time.Second

// attempt is one object's work on one spec and one revision.
type attempt struct {
	ref        flux.Ref
	uid        string
	generation int64
	input      string
}

func (n *node) attempt() attempt {
	return attempt{n.ref, n.object.Metadata.UID, n.object.Metadata.Generation, n.input}
}

// record is what earlier walks have shown of an attempt.
type record struct {
	// judged says that it was looked at, and failedAtFirst that it had failed by then.
	judged, failedAtFirst bool
	failingSince          time.Time

	// asked says that a reconciliation was requested, and refused that the cluster did not take the request.
	asked, refused bool
	// earlierRequests are the one that Flux had last handled by then, and the one that was on the object.
	earlierRequests []string
}

// answered reports whether Flux has finished a reconciliation that began after the request.
// Another client's request may have replaced this one, and serves as well.
func (r *record) answered(o *object) bool {
	return r.asked && !r.refused && !slices.Contains(r.earlierRequests, o.Status.LastHandledReconcileAt)
}

// judge decides which of the failures in a walk count, and which objects to wake.
type judge struct {
	records map[attempt]*record
}

func (j *judge) record(n *node) *record {
	key := n.attempt()
	if j.records[key] == nil {
		j.records[key] = &record{}
	}
	return j.records[key]
}

// review turns the failures that do not count yet into pending states, and returns the nodes to wake.
// The caller sets refused in the record of each that cannot be woken, and then walks again.
func (j *judge) review(w *walk, now time.Time) (wake []*node) {
	var existing []*node
	for _, ref := range slices.SortedFunc(maps.Keys(w.nodes), compareRefs) {
		if n := w.nodes[ref]; n.object != nil {
			existing = append(existing, n)
		}
	}
	for _, n := range existing {
		owner, awaited := w.awaitedOwner(n)
		switch {
		case !awaited:
			j.weigh(n, now)
		case n.phase == report.PhaseFailed || n.phase == report.PhaseBlocked:
			n.phase, n.message = report.PhasePending, "it waits for "+owner.String()+"; until then: "+n.message
		}
	}

	// Flux does not notice a change in the ConfigMaps and Secrets that an object reads. They are all in place once nothing is pending.
	quiet := !w.has(report.PhasePending) && !w.has(report.PhaseFailed)
	for _, n := range existing {
		r := j.record(n)
		mayBeStale := n.phase == report.PhaseReady && !n.aside && n.object.readsMore()
		if mayBeStale && (quiet || r.asked) && !r.refused && !r.answered(n.object) {
			n.phase, n.message, n.wake = report.PhasePending, "it was asked to read its values again", true
		}
		if n.wake && !r.asked {
			r.asked, r.earlierRequests = true, []string{n.object.Status.LastHandledReconcileAt, n.object.Metadata.Annotations[requestedAt]}
			wake = append(wake, n)
		}
	}
	return wake
}

// weigh turns a failure into a pending state if it may be about an earlier revision, or if Flux will retry within seconds.
func (j *judge) weigh(n *node, now time.Time) {
	r, failed := j.record(n), n.phase == report.PhaseFailed
	if !r.judged {
		r.judged, r.failedAtFirst = true, failed
	}
	if !failed {
		r.failedAtFirst = r.failedAtFirst && n.phase != report.PhaseReady
		return
	}
	// The cause of an old failure may have been mended since, and a release may have failed with the values of before.
	unsure := r.failedAtFirst || n.doubtful || n.ref.Kind == flux.KindHelmRelease && n.object.readsMore()
	switch {
	case unsure && !r.refused && !r.answered(n.object):
		n.phase, n.message, n.wake = report.PhasePending, "it was asked to try again, after: "+n.message, true
		return
	case r.refused && r.failedAtFirst && n.doubtful:
		n.phase, n.message = report.PhasePending, "it failed, perhaps with an earlier revision: "+n.message
		return
	}
	if r.failingSince.IsZero() {
		r.failingSince = now
	}
	if n.transient && now.Sub(r.failingSince) < grace {
		n.phase, n.message = report.PhasePending, "Flux will try again: "+n.message
	}
}

func (w *walk) has(phase report.Phase) bool {
	for _, n := range w.nodes {
		if n.phase == phase {
			return true
		}
	}
	return false
}

// over reports whether there is nothing left to wait for.
func (w *walk) over() bool {
	return w.has(report.PhaseFailed) || w.has(report.PhaseBlocked) || !w.has(report.PhasePending)
}
