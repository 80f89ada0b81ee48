package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/live"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// awaitedArtifact is a goal with the manifests that its tags hold, where those were read.
type awaitedArtifact struct {
	*selectedArtifact
	goal      *live.Goal
	manifests []artifact.Stored
}

// goals returns one for each selected artifact, in order, and then one for each further tag that their pins follow.
func (r *run) goals(ctx context.Context, opts Waiting) ([]*live.Goal, error) {
	above, err := r.selectAwaited(ctx, opts)
	if err != nil {
		return nil, err
	}
	pinned := map[string]bool{}
	for _, a := range r.selected {
		for _, name := range a.pins {
			pinned[name] = true
		}
	}
	var goals []*live.Goal
	var awaited []*awaitedArtifact
	for _, a := range r.selected {
		g := &live.Goal{Name: a.spec.Name, Pinned: pinned[a.spec.Name], Repositories: []ociref.Repository{a.spec.Repository}}
		if mirror, err := ociref.Parse(a.spec.Flux.URL); err == nil {
			g.Repositories = append(g.Repositories, mirror.Repository)
		}
		switch {
		case above[g.Name]:
			g.Role = live.Above
		case slices.Contains(r.Names, g.Name) || opts.From.Ref != nil:
			g.Role = live.Named
		case !selects(r.Names, g.Name):
			g.Role = live.Below
		}
		goals, awaited = append(goals, g), append(awaited, &awaitedArtifact{selectedArtifact: a, goal: g})
	}
	if opts.From.hasDigests() {
		for _, a := range awaited {
			for _, tag := range a.tags {
				a.goal.Versions = append(a.goal.Versions, live.Version{Tag: tag, Digest: a.from})
			}
			if len(a.tags) == 0 {
				a.goal.Versions = []live.Version{{Digest: a.from}}
			}
		}
		return goals, nil
	}
	r.Progress.Stage("Resolving", len(awaited), "artifact")
	awaited = runStage(ctx, r, downloadWorkers, awaited, func(a *awaitedArtifact) (*awaitedArtifact, error) { return a, r.readTags(ctx, a) })
	if r.failed() {
		return nil, nil
	}
	if !slices.ContainsFunc(awaited, func(a *awaitedArtifact) bool { return len(a.manifests) > 0 && a.goal.Role != live.Above }) {
		return nil, unpublished(r.selected[0])
	}
	return r.withFollowedTags(ctx, goals, awaited)
}

// readTags finds what an artifact's tags hold. Only one that the user named must have any.
func (r *run) readTags(ctx context.Context, a *awaitedArtifact) error {
	if a.goal.Role == live.Below {
		return nil // The pins tell which version is meant.
	}
	for _, tag := range a.tags {
		ref := a.spec.Repository.WithTag(tag)
		m, err := r.Remotes.Registry.Manifest(ctx, ref)
		if errors.Is(err, registry.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		a.goal.Versions = append(a.goal.Versions, live.Version{Tag: tag, Digest: m.Digest})
		a.manifests = append(a.manifests, artifact.Stored{Manifest: m, Ref: ref, Name: a.spec.Name})
	}
	if len(a.manifests) == 0 && a.goal.Role == live.Named {
		return unpublished(a.selectedArtifact)
	}
	return nil
}

func unpublished(a *selectedArtifact) error {
	return report.Errorf(report.RuleNotFound, report.Place{}, "%s has no tag %s", a.spec.Repository.URL(), strings.Join(a.tags, " or ")).
		Fix("push it first, or name the tag that was pushed with --tag")
}

// withFollowedTags adds what each tag holds that a pin follows. A pin by digest needs no goal: its source states the digest.
func (r *run) withFollowedTags(ctx context.Context, goals []*live.Goal, awaited []*awaitedArtifact) ([]*live.Goal, error) {
	resolver := readOnce{client: r.Remotes.Registry, known: map[ociref.Ref]artifact.Stored{}}
	var roots []artifact.Stored
	for _, a := range awaited {
		for _, m := range a.manifests {
			resolver.known[m.Ref], resolver.known[m.Ref.WithDigest(m.Digest)] = m, m
			if a.goal.Role != live.Above {
				roots = append(roots, m)
			}
		}
	}
	nodes, err := artifact.Walk(ctx, resolver, roots...)
	if err != nil {
		return nil, err
	}
	for _, n := range nodes[len(roots):] {
		if n.Pin.Digest != "" {
			continue
		}
		i := slices.IndexFunc(goals, func(g *live.Goal) bool { return g.Repositories[0] == n.Pin.Repository })
		version := live.Version{Tag: n.Pin.Tag, Digest: n.Digest}
		switch {
		case i >= 0 && slices.Contains(goals[i].Versions, version):
		case i >= 0 && goals[i].Role == live.Below:
			goals[i].Versions = append(goals[i].Versions, version)
		default:
			repositories := []ociref.Repository{n.Pin.Repository}
			if i >= 0 {
				repositories = goals[i].Repositories
			}
			goals = append(goals, &live.Goal{
				Name: n.Pin.String(), Role: live.Below, Pinned: true, Repositories: repositories, Versions: []live.Version{version},
			})
		}
	}
	return goals, nil
}

// readOnce resolves pins, and does not ask again for the manifests that are known.
type readOnce struct {
	client *registry.Client
	known  map[ociref.Ref]artifact.Stored
}

func (o readOnce) Resolve(ctx context.Context, pin ociref.Ref, by artifact.Stored) (artifact.Stored, error) {
	if stored, ok := o.known[pin]; ok {
		return stored, nil
	}
	return artifact.ReadPinned(ctx, o.client, pin, by.Ref.Host)
}
