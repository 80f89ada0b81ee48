package pipeline

import (
	"context"
	"sync"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
)

// assembleAndPlan assembles jobs and compares each level with its registry,
// which gives the next level the digests to pin. It only reads.
func (r *run) assembleAndPlan(ctx context.Context, jobs []*job) {
	early, cancel := context.WithCancel(ctx)
	glimpses := r.readAhead(early, jobs)
	defer glimpses()
	defer cancel()
	r.assemble(ctx, jobs, func(level []*job) {
		targets := make([]push.Target, len(level))
		for i, j := range level {
			targets[i] = j.target()
			targets[i].Baseline = j.from
		}
		r.Progress.Stage("Comparing", len(level), "artifact")
		plans, err := push.Prepare(ctx, r.Remotes.Registry, targets, glimpses())
		r.adopt(level, plans, err)
	})
}

// readAhead lets handshakes, logins and a first look at the tags run alongside
// the builds. The function that it returns waits for them.
func (r *run) readAhead(ctx context.Context, jobs []*job) func() *push.Glimpses {
	var wg sync.WaitGroup
	var tags []ociref.Ref
	hosts := map[string]bool{}
	for _, j := range jobs {
		if host := j.spec.Repository.Host; !hosts[host] {
			hosts[host] = true
			wg.Go(func() { r.Remotes.Registry.Connect(ctx, host) })
		}
		for _, tag := range j.tags {
			if j.from == "" {
				tags = append(tags, j.spec.Repository.WithTag(tag))
			}
		}
	}
	var seen *push.Glimpses
	wg.Go(func() { seen = push.Glance(ctx, r.Remotes.Registry, tags) })
	return func() *push.Glimpses {
		wg.Wait()
		return seen
	}
}
