package push

import (
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// Guarded is a plan with the verdict of the guards. Only Guard makes one, and Apply takes nothing else,
// so no push or promotion can move a tag without them.
type Guarded struct {
	plan    *Plan
	verdict guard.Verdict
}

// Verdict returns what the guards found.
func (g Guarded) Verdict() guard.Verdict { return g.verdict }

func (g Guarded) refusal() error {
	for _, f := range g.verdict.Findings {
		if f.Severity == report.SeverityError {
			return &report.Error{Finding: f}
		}
	}
	return nil
}

// Guard compares what a plan's tags will hold with each version that clusters leave for it. It only reads.
func Guard(ctx context.Context, client *registry.Client, p *Plan, policy guard.Policy, read Reader) Guarded {
	p.judgeAgain = func(ctx context.Context, tag string) error {
		return p.judge(ctx, client, []string{tag}, policy, read).refusal()
	}
	return p.judge(ctx, client, p.changingTags(), policy, read)
}

// Reader downloads and evaluates a version that clusters leave. Apply may call it too, from any goroutine.
type Reader func(context.Context, Held) (guard.Change, error)

// judge is Guard for some of the plan's tags.
func (p *Plan) judge(ctx context.Context, client *registry.Client, tags []string, policy guard.Policy, read Reader) Guarded {
	judge := guard.NewJudge(policy)
	p.entries = p.consultHistory(ctx, client, tags, judge)
	for _, held := range p.Replaced {
		judge.Move(guard.Move{
			Repository: p.Repository, Tags: held.Tags, Held: held.Annotations, Run: p.Annotations, Kept: p.ManifestAnnotations(),
			IsRecorded: len(p.entries) > 0,
		})
	}
	superseded, err := p.superseded(ctx, client, policy.Config.Flux.Source.OCIRepository())
	judge.Fail(err)
	left := slices.Concat(p.Replaced, superseded)
	if p.FollowsChange && p.PreviousDigest == p.Digest {
		left = append(left, Held{p.Tags[:1], p.Digest, p.ManifestAnnotations()})
	}
	for _, held := range left {
		subject := p.Repository.WithTag(held.Tags[0]).URL()
		change, err := read(ctx, held)
		switch {
		case err == nil:
			judge.Change(subject, change)
		case report.IsRemote(err) && !errors.Is(err, registry.ErrDamaged) || ctx.Err() != nil:
			judge.Fail(err)
		default:
			judge.Unreadable(subject, err)
		}
	}
	return Guarded{p, judge.Verdict()}
}

// superseded returns the version that clusters leave for one of the plan's new tags, unless it is among the replaced ones.
func (p *Plan) superseded(ctx context.Context, client *registry.Client, source flux.OCIRepository) ([]Held, error) {
	held, err := Superseded(ctx, client, p.Repository, p.newTags, source)
	if held == nil || held.Digest == p.Digest || slices.ContainsFunc(p.Replaced, func(h Held) bool { return h.Digest == held.Digest }) {
		return nil, err
	}
	return []Held{*held}, nil
}

// Superseded returns the version that clusters leave for one of next, where source follows a range, or nil.
func Superseded(
	ctx context.Context, client *registry.Client, repo ociref.Repository, next []string, source flux.OCIRepository,
) (*Held, error) {
	highest := func(tags []string) string {
		tag, _ := versions.Highest(tags, source.Ref.SemVer, source.Ref.SemVerFilter) // "" if none matches
		return tag
	}
	if source.Ref.SemVer == "" || highest(next) == "" {
		return nil, nil
	}
	tags, err := client.Tags(ctx, repo)
	if errors.Is(err, registry.ErrNotFound) {
		return nil, nil
	}
	followed := highest(tags)
	if err != nil || followed == "" || highest([]string{followed, highest(next)}) == followed {
		return nil, err
	}
	m, err := client.Lookup(ctx, repo, followed)
	if err != nil {
		return nil, err
	}
	return &Held{[]string{followed}, m.Digest, m.Annotations}, nil
}
