package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// resolveInterval is how often the registry is asked about a source that stays behind.
const resolveInterval = time.Minute

// lag is a source that holds another revision than it should.
type lag struct {
	source     flux.Ref
	held, want string
}

// checkTags finds the sources that will never hold their goal, because its tag has moved on or a range has found a higher
// version. It blocks their nodes or, under FollowTags, changes the goal and reports that it has.
func (w *waiter) checkTags(ctx context.Context, found *walk) (changed bool) {
	for ref, t := range found.targets {
		n := found.nodes[ref]
		if n == nil || n.phase != report.PhasePending || !n.wake || t.Tag == "" {
			continue
		}
		// Until Flux has looked, it is no surprise that a source is behind.
		r := w.record(n)
		if !r.refused && !r.answered(n.object) {
			continue
		}
		held := n.object.Status.Artifact.Revision
		if t.overtaken(n.object) {
			n.phase, n.message = report.PhaseBlocked, fmt.Sprintf("it has passed over %s for the higher version %s", t.Tag, held)
			continue
		}
		key := lag{ref, held, t.Digest}
		if time.Since(w.resolved[key]) < resolveInterval {
			continue
		}
		tag := t.goal.Repositories[0].WithTag(t.Tag)
		digest, err := w.resolve(ctx, t)
		switch {
		case err != nil || digest == t.Digest:
			w.resolved[key] = time.Now()
		case !w.FollowTags:
			n.phase, n.message = report.PhaseBlocked, fmt.Sprintf("%s has moved on from %s to %s", tag.URL(), t.Digest, digest)
		case slices.Contains(t.goal.Versions, t.Version):
			t.goal.Versions[slices.Index(t.goal.Versions, t.Version)].Digest, changed = digest, true
			moved := report.Warningf(report.RuleRollout, report.Place{},
				"%s moved on from %s to %s, which was waited for in its place", tag.URL(), t.Digest, digest).
				Fix("to wait for one digest only, pass the report of its push with --from")
			moved.Artifact = t.goal.Name
			w.findings = append(w.findings, moved)
		}
	}
	return changed
}

// resolve gives the registry little time, since a job that reaches the cluster need not reach that too.
// After one failure it is left alone for a while.
func (w *waiter) resolve(ctx context.Context, t target) (string, error) {
	const patience = 5 * time.Second
	if time.Since(w.resolved[lag{}]) < resolveInterval {
		return t.Digest, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	digest, err := w.Resolve(ctx, t.goal.Repositories[0].WithTag(t.Tag))
	if err != nil {
		w.resolved[lag{}] = time.Now()
	}
	return digest, err
}
