package pipeline

import (
	"context"
	"sync"

	"github.com/fluxpack/fluxpack/internal/push"
)

// assembleAndPlan assembles jobs and compares each level with its registry,
// which gives the next level the digests to pin. It only reads.
func (r *run) assembleAndPlan(ctx context.Context, jobs []*job) {
	defer r.connect(ctx, jobs)()
	r.assemble(ctx, jobs, func(level []*job) {
		targets := make([]push.Target, len(level))
		for i, j := range level {
			targets[i] = j.target()
			targets[i].Baseline = j.from
		}
		r.Progress.Stage("Comparing", len(level), "artifact")
		plans, err := push.Prepare(ctx, r.Remotes.Registry, targets)
		r.adopt(level, plans, err)
	})
}

// connect lets the handshakes and logins run alongside the builds, until stop is
// called. No tag is read that early: the guards would judge a staler state.
func (r *run) connect(ctx context.Context, jobs []*job) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	started := map[string]bool{}
	for _, j := range jobs {
		if host := j.spec.Repository.Host; !started[host] {
			started[host] = true
			wg.Go(func() { r.Remotes.Registry.Connect(ctx, host) })
		}
	}
	return func() {
		cancel()
		wg.Wait()
	}
}
