package push

import (
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// maxRereads bounds how often a plan is judged again because other runs keep moving one of its tags.
const maxRereads = 3

// move writes a tag, after reading it once more. An upload can take minutes, and the guards have judged what the tag held
// before it. Registries have no conditional write, so the time between the two requests is all that is left unguarded.
func (p *Plan) move(ctx context.Context, client *registry.Client, tag string) error {
	ref := p.Repository.WithTag(tag)
	// A copy has no guards. A new tag beside the watched one, such as a commit's, is no other run's business.
	if p.judgeAgain == nil || p.seen[tag] == nil && !p.isRecorded(tag) {
		return p.put(ctx, client, ref)
	}
	for range maxRereads {
		now, err := client.Lookup(ctx, p.Repository, tag)
		switch {
		case errors.Is(err, registry.ErrNotFound):
			return p.put(ctx, client, ref)
		case err != nil:
			return err
		case now.Digest == p.Digest:
			return nil
		case p.seen[tag] != nil && now.Digest == p.seen[tag].Digest:
			return p.put(ctx, client, ref)
		}
		if err := p.replan(ctx, client, tag, now); err != nil {
			return err
		}
	}
	return report.Errorf(report.RuleTag, report.Place{}, "other runs keep moving %s", ref.URL()).
		Fix("run this again, and let the CI system run one publishing job at a time")
}

// replan has the guards judge what another run has given a tag, and records the move from that.
func (p *Plan) replan(ctx context.Context, client *registry.Client, tag string, now *registry.Manifest) error {
	p.seen[tag], p.Replaced = now, []Held{{[]string{tag}, now.Digest, now.Annotations}}
	p.newTags = slices.DeleteFunc(p.newTags, func(name string) bool { return name == tag })
	if tag == p.Tags[0] {
		p.PreviousDigest = now.Digest
	}
	if err := p.judgeAgain(ctx, tag); err != nil {
		return err
	}
	p.warnLate(report.Warningf(report.RuleTag, report.Place{},
		"another run moved %s to %s meanwhile, and the guards let this one replace that",
		p.Repository.WithTag(tag).URL(), now.Digest))
	return p.record(ctx, client)
}
