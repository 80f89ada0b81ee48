package pipeline

import (
	"context"
	"sync"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
)

// plannedArtifact has a plan, which says what each of its tags holds now and will hold. Planning only reads.
type plannedArtifact struct {
	*selectedArtifact
	plan *push.Plan
}

// plannedPush is a plan to publish what this run packed.
type plannedPush struct {
	*plannedArtifact
	packed *packedArtifact
}

// assembleAndPlan assembles the selected artifacts and compares each level with its registry, which gives the next
// level the digests to pin. The result is complete unless the run has failed.
func (r *run) assembleAndPlan(ctx context.Context, selected []*selectedArtifact) []*plannedPush {
	early, cancel := context.WithCancel(ctx)
	awaitTags := r.readAhead(early, selected)
	defer awaitTags()
	defer cancel()

	return r.planLevels(ctx, r.startAssembly(ctx, selected), awaitTags)
}

// planLevels is assembleAndPlan for inputs that have been fetched.
func (r *run) planLevels(ctx context.Context, asm assembly, awaitTags func() *push.Prefetched) []*plannedPush {
	var planned []*plannedPush
	for _, level := range asm.levels {
		packed := r.assembleLevel(ctx, asm, level)
		if !r.failed() {
			r.Progress.Stage("Comparing", len(packed), "artifact")
			planned = append(planned, r.plan(ctx, packed, awaitTags())...)
		}
	}
	r.checkFleet(ctx, asm.keys)
	return inSelectionOrder(planned)
}

// plan returns a plan for every artifact of a level, or for none.
func (r *run) plan(ctx context.Context, packed []*packedArtifact, earlier *push.Prefetched) []*plannedPush {
	targets := make([]push.Target, len(packed))
	for i, a := range packed {
		targets[i] = r.target(a.selection())
		targets[i].Artifact, targets[i].Baseline = a.artifact, a.from
	}
	plans, err := push.Prepare(ctx, r.Remotes.Registry, targets, earlier)
	if err != nil {
		r.fail(err)
		markFailed(r, packed...)
		return nil
	}
	planned := make([]*plannedPush, len(packed))
	for i, a := range packed {
		planned[i] = &plannedPush{r.recordPlan(a.selection(), plans[i]), a}
	}
	return planned
}

// recordPlan adds a plan and its warnings to the run.
func (r *run) recordPlan(a *selectedArtifact, plan *push.Plan) *plannedArtifact {
	planned := &plannedArtifact{a, plan}
	r.planned = append(r.planned, planned)
	r.add(a.spec.Name, plan.Warnings...)
	return planned
}

// target says where an artifact is published, and how that is recorded.
func (r *run) target(a *selectedArtifact) push.Target {
	t := push.Target{
		Name: a.spec.Name, Repository: a.spec.Repository, Tags: a.tags, UsualTags: a.spec.Tags, Level: a.level,
		Repair: r.repair, History: a.spec.KeepsHistory(), Author: r.author, IsUnnamed: r.Config.File == "" || a.knownSpec() == nil,
	}
	if a.knownSpec() == nil {
		t.History = r.Config.KeepsHistory()
	}
	return t
}

// readAhead lets handshakes, logins and a first look at the tags run alongside
// the builds. The function that it returns waits for them.
func (r *run) readAhead(ctx context.Context, selected []*selectedArtifact) func() *push.Prefetched {
	var wg sync.WaitGroup
	var tags []ociref.Ref
	hosts := map[string]bool{}
	for _, a := range selected {
		if host := a.spec.Repository.Host; !hosts[host] {
			hosts[host] = true
			wg.Go(func() { r.Remotes.Registry.Connect(ctx, host) })
		}
		for _, tag := range a.tags {
			if a.from == "" {
				tags = append(tags, a.spec.Repository.WithTag(tag))
			}
		}
	}
	var seen *push.Prefetched
	wg.Go(func() { seen = push.Prefetch(ctx, r.Remotes.Registry, tags) })
	return func() *push.Prefetched {
		wg.Wait()
		return seen
	}
}
