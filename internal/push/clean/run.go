package clean

import (
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/remove"
	"github.com/fluxpack/fluxpack/internal/report"
)

// maxIdleRounds bounds the rounds in a row that delete nothing because others keep writing.
const maxIdleRounds = 5

// Job is one run's work.
type Job struct {
	Policy
	// Targets has every repository of the config.
	Targets []Target
	Remover *remove.Remover
	DryRun  bool
	// Deleting, unless nil, is told how many steps there are before the first. What it returns is called after each.
	Deleting func(steps int) (advance func())
}

// Outcome is what a run did, also if it failed.
type Outcome struct {
	// Removals are sorted by repository, and then in the order in which they were made.
	Removals []report.Removal
	Spared   []Spared
	// Unordered has the repositories in which nothing told which versions Keep was to keep.
	Unordered []ociref.Repository
	// Abandoned has the repositories outside the config that no remaining version pins, and that one did before.
	Abandoned []ociref.Repository
}

type runner struct {
	Job
	reader
	// referrers has those of each doomed version and orphan.
	referrers memo.Map[ociref.Ref, []string]
	advance   func()

	// removals is guarded by the reader's mutex.
	removals map[ociref.Repository][]report.Removal
}

// Run deletes what the policy asks for, and nothing at all unless two readings in a row succeed and agree on it.
func Run(ctx context.Context, job Job) (Outcome, error) {
	r := &runner{Job: job, removals: map[ociref.Repository][]report.Removal{}, advance: func() {}}
	r.client, r.seen, r.done = job.Remover.Registry, map[ociref.Ref]*registry.Manifest{}, map[ociref.Ref]bool{}
	first, err := r.run(ctx)
	var outcome Outcome
	for _, t := range job.Targets {
		outcome.Removals = append(outcome.Removals, r.removals[t.Repository]...)
	}
	if first == nil {
		return outcome, err
	}
	outcome.Spared, outcome.Abandoned = first.spared, first.abandoned(len(job.Targets))
	for _, repo := range first.reading {
		if slices.ContainsFunc(first.doomed(repo), func(m *manifest) bool { return first.retained[repo].unordered[m.Digest] }) {
			outcome.Unordered = append(outcome.Unordered, repo.Repository)
		}
	}
	return outcome, err
}

// run returns the plan that it began with. It begins again when a registry turns out to be unable to remove a tag.
func (r *runner) run(ctx context.Context) (*plan, error) {
	for {
		first, steps, err := r.plan(ctx, nil)
		if err != nil {
			return nil, err
		}
		if r.DryRun {
			return first, r.rehearse(ctx, first, steps)
		}
		if len(steps) == 0 {
			return first, nil
		}
		if r.Deleting != nil {
			r.advance = r.Deleting(len(steps))
		}
		if err := r.rounds(ctx, first, steps); err != remove.ErrCannotUntag { //nolint:errorlint // joined with others, it is a failure
			return first, err
		}
	}
}

// plan reads everything, and returns the steps that are left.
func (r *runner) plan(ctx context.Context, allowed map[ociref.Ref]bool) (*plan, []step, error) {
	all, err := r.readAll(ctx, r.Targets)
	if err != nil {
		return nil, nil, err
	}
	p := newPlan(all, r.Policy, r.Remover.CanUntag, allowed)
	steps := p.steps()
	if allowed == nil && slices.ContainsFunc(steps, func(s step) bool { return s.version != nil }) {
		if err := all.checkRoots(); err != nil {
			return nil, nil, err
		}
	}
	err = batch.Run(ctx, steps, func(s step) string { return s.in.Repository.Host }, func(s step) error {
		_, err := r.attachments(ctx, s)
		return err
	})
	return p, steps, err
}

// rounds carries out those of the first plan's steps that later readings confirm.
func (r *runner) rounds(ctx context.Context, first *plan, steps []step) error {
	allowed := map[ociref.Ref]bool{}
	for repo, tags := range first.leaving {
		for tag := range tags {
			allowed[repo.tagRef(tag)] = true
		}
	}
	for _, s := range steps {
		if s.version != nil {
			allowed[s.version.ref()] = true
		}
	}
	for idle := 0; idle < maxIdleRounds; idle++ {
		p, steps, err := r.plan(ctx, allowed)
		if err != nil {
			return err
		}
		groups, before := due(steps), len(r.done)
		finished, err := r.round(ctx, p, groups)
		if err != nil || finished == len(steps) {
			return err
		}
		if len(r.done) > before {
			idle = -1
		}
	}
	return report.Remotef("gave up deleting, as the repositories changed each time that they were read").
		Fix("run the command again when fewer pushes are under way")
}

// round runs groups of steps side by side, each until its repository is seen to have changed. It counts the finished steps.
func (r *runner) round(ctx context.Context, p *plan, groups [][]step) (finished int, err error) {
	var cannotUntag bool
	err = batch.Run(ctx, groups, func(group []step) string { return group[0].in.Repository.Host }, func(group []step) error {
		for _, s := range group {
			err := r.carryOut(ctx, p, s)
			isStale, isRefused := errors.Is(err, errChanged), errors.Is(err, remove.ErrCannotUntag)
			r.mu.Lock()
			cannotUntag = cannotUntag || isRefused
			if err == nil {
				finished++
			}
			r.mu.Unlock()
			if isStale || isRefused {
				return nil
			}
			if err != nil {
				return err
			}
			r.advance()
		}
		return nil
	})
	if err == nil && cannotUntag {
		err = remove.ErrCannotUntag
	}
	return finished, err
}

// rehearse notes what the steps would remove.
func (r *runner) rehearse(ctx context.Context, p *plan, steps []step) error {
	for _, s := range steps {
		attachments, err := r.attachments(ctx, s)
		if err != nil {
			return err
		}
		for _, removal := range slices.Concat(s.recordRemovals(), p.ownRemoval(s), attachments) {
			r.note(s.in, removal)
		}
	}
	return nil
}

// note records that something is gone.
func (r *runner) note(repo *repository, removal report.Removal) {
	for _, tag := range removal.Tags {
		r.remember(repo.Repository.WithTag(tag), nil)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	removal.Artifact, removal.Repository = repo.Artifacts[0], repo.Repository.String()
	r.removals[repo.Repository] = append(r.removals[repo.Repository], removal)
	for _, tag := range removal.Tags {
		r.done[repo.Repository.WithTag(tag)] = true
	}
	if removal.Kind != report.RemovedTag {
		r.done[repo.Repository.WithDigest(removal.Digest)] = true
	}
}
