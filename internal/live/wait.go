package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	// step is the time between two walks.
	step = 250 * time.Millisecond
	// pollInterval is the time between two readings where watching does not work.
	pollInterval = 3 * time.Second
	// outage is how long a cluster that has answered before may fail to.
	outage = time.Minute
)

// Options say where to look for goals, and what to do if their tags move.
type Options struct {
	// Only, unless empty, has the namespaces to look in.
	Only []string
	// Likely has the namespaces to start in where objects may not be listed in all.
	Likely []string
	// Resolve returns the digest that a tag holds now. After an error the tag counts as unmoved.
	Resolve func(context.Context, ociref.Ref) (string, error)
	// FollowTags makes a tag's new digest the goal. Without it, a tag that moves on is an error.
	FollowTags bool
	// Log is told of progress. A line can hold any text of the cluster.
	Log func(line string)
}

// waiter is the state of one call of Wait.
type waiter struct {
	Options
	view
	judge
	narrator
	goals []*Goal
	// unwakeable has the collections in which a request to reconcile was refused.
	unwakeable map[collection]bool
	// resolved says when the registry was last asked on behalf of a source.
	resolved map[lag]time.Time
	findings []report.Finding
}

// Wait returns once Flux has applied the goals and all below them is ready, something has failed, or ctx has ended.
// The error is about the cluster as a whole. The outcome is as far as it got, also with an error.
func (c *Client) Wait(ctx context.Context, goals []*Goal, opts Options) (Outcome, error) {
	w := &waiter{
		Options: opts, goals: goals, unwakeable: map[collection]bool{}, resolved: map[lag]time.Time{},
		view:     view{client: c, kinds: slices.Clone(mainKinds), namespaces: slices.Clone(opts.Only), fixed: len(opts.Only) > 0},
		judge:    judge{records: map[attempt]*record{}},
		narrator: narrator{log: opts.Log, told: map[flux.Ref]string{}},
	}
	if !w.fixed {
		w.namespaces = slices.Compact(slices.Sorted(slices.Values(append([]string{c.namespace}, opts.Likely...))))
	}
	defer w.close()
	// client-go would log to stderr.
	last, err := w.run(logr.NewContext(ctx, logr.Discard()))
	if last == nil {
		return Outcome{}, err
	}
	outcome := last.outcome(err == nil)
	outcome.Findings = append(outcome.Findings, w.findings...)
	return outcome, err
}

// run returns the last walk, which is nil if the cluster was never read.
func (w *waiter) run(ctx context.Context) (*walk, error) {
	if err := w.read(ctx); err != nil {
		return nil, w.unreachable(err)
	}
	if err := w.checkSources(); err != nil {
		return nil, err
	}
	for {
		found := newWalk(w.snapshot, w.goals)
		wake := w.review(found, time.Now())
		if ctx.Err() != nil {
			return found, ctx.Err()
		}
		// Waking an object and following a moved tag both outdate this walk, so it is made again at once.
		acted := w.wakeAll(ctx, wake)
		if w.checkTags(ctx, found) || acted {
			continue
		}
		over := found.over()
		if over && !w.changed {
			w.tell(found, time.Now(), true)
			return found, nil
		}
		// Events of several watches have no common order, so a verdict is confirmed by listing everything again.
		if over || len(found.unread) > 0 {
			w.widen(found.unread)
		} else {
			w.tell(found, time.Now(), false)
			w.advance(ctx, step)
			if !w.broken && !found.awaitsKind() || time.Since(w.readAt) < pollInterval {
				continue
			}
		}
		if err := w.readAgain(ctx); err != nil {
			return found, err
		}
	}
}

// awaitsKind reports whether an object is of a kind that the cluster does not serve yet, and that no watch can show.
func (w *walk) awaitsKind() bool {
	for ref, n := range w.nodes {
		if _, served := w.served[ref.Kind]; !served && n.phase == report.PhasePending {
			return true
		}
	}
	return false
}

// readAgain rides out a short outage, as while the API server restarts.
func (w *waiter) readAgain(ctx context.Context) error {
	for start, told := time.Now(), false; ; told = true {
		err := w.read(ctx)
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(start) > outage || apierrors.IsUnauthorized(err) && told {
			return w.unreachable(err)
		}
		if !told {
			w.Log(fmt.Sprintf("Trying again for %s: %v", outage, w.unreachable(err)))
		}
		w.advance(ctx, pollInterval)
	}
}

func (w *waiter) unreachable(err error) error {
	if apierrors.IsUnauthorized(err) {
		return report.Remotef("the cluster at %s does not accept the credentials", w.client.server).
			Fix("log in again, or choose another user with --context")
	}
	return report.Remotef("cannot read the cluster at %s: %w", w.client.server, transport.Scrub(err)).
		Fix("check --kubeconfig and --context; where a pipeline may not reach the cluster, call a Receiver in place of wait")
}

// checkSources fails if no OCIRepository can be in sight.
func (w *waiter) checkSources() error {
	if _, served := w.served[flux.KindOCIRepository]; served {
		return nil
	}
	for c, sight := range w.collections {
		if c.kind == flux.KindOCIRepository && sight == seen {
			return report.Errorf(report.RuleRollout, report.Place{}, "the cluster at %s does not serve Flux's OCIRepository", w.client.server).
				Fix("install Flux, or choose another cluster with --context")
		}
	}
	return report.Remotef("the cluster at %s denies listing OCIRepository objects in %s", w.client.server,
		report.FirstOf(w.namespaces, mostNamed)).
		Fix("%s, or name the namespaces that may be read with --namespace", grantRemedy)
}

// wakeAll reports whether there was any node to wake.
func (w *waiter) wakeAll(ctx context.Context, nodes []*node) bool {
	for _, n := range nodes {
		c := collection{n.ref.Kind, n.ref.Namespace}
		if w.unwakeable[c] {
			w.record(n).refused = true
			continue
		}
		err := w.wakeOne(ctx, n.ref)
		if err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
			continue
		}
		if len(w.unwakeable) == 0 {
			w.Log(fmt.Sprintf("Cannot wake Flux, so this takes as long as its intervals: %v", transport.Scrub(err)))
		}
		w.unwakeable[c], w.record(n).refused = true, true
	}
	return len(nodes) > 0
}

// wakeOne tries again after an error that is no refusal, since giving up can cost a whole interval.
func (w *waiter) wakeOne(ctx context.Context, ref flux.Ref) error {
	resource := w.served[ref.Kind]
	for failed := 1; ; failed++ {
		_, err := memo.Abandonable(ctx, func() (struct{}, error) { return struct{}{}, w.client.wake(ctx, resource, ref) })
		final := err == nil || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsNotFound(err)
		if final || !(transport.Retry{}).Again(ctx, failed) {
			return err
		}
	}
}
