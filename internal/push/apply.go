package push

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Signer signs manifests. It is called concurrently, for different ones.
type Signer interface {
	// Ensure adds what a published manifest lacks of the signer's signatures, and
	// writes nothing when they are there and valid.
	Ensure(ctx context.Context, client *registry.Client, repo ociref.Repository, manifest pack.Blob) (warnings []report.Finding, err error)
}

// Apply carries out plans in five steps: it uploads, signs unless signer is nil, records the moves, moves the tags that no
// cluster watches, and moves the watched tags, level by level. Each step ends for all plans
// before the next begins, and a failure in one stops those after it. It writes nothing if a guard has refused any plan.
//
// progress, unless nil, is called once for each plan that is finished, one call
// at a time. The plans that are not finished get the status Failed.
func Apply(ctx context.Context, client *registry.Client, guarded []Guarded, signer Signer, progress func(*Plan)) error {
	plans := make([]*Plan, len(guarded))
	var refusals []error
	for i, g := range guarded {
		plans[i], refusals = g.plan, append(refusals, g.refusal())
	}
	a := &applier{client: client, signer: signer, progress: progress}
	err := errors.Join(append(refusals, checkTags(plans))...)
	if err == nil {
		err = a.run(ctx, plans)
	}
	for _, p := range plans {
		if !p.finished {
			p.Status = report.Failed
		}
	}
	return err
}

type applier struct {
	client   *registry.Client
	signer   Signer
	progress func(*Plan)
	// alone says that no signature and no other artifact needs the manifest before its
	// tags move. Writing the first tag then uploads it too, which saves a request.
	alone bool

	// mu makes the calls of progress take turns.
	mu sync.Mutex
}

func (a *applier) run(ctx context.Context, plans []*Plan) error {
	for _, p := range plans {
		p.unsigned = a.signer != nil
		a.report(p)
	}
	pending := slices.DeleteFunc(slices.Clone(plans), func(p *Plan) bool { return !p.isPending() })
	a.alone = len(pending) == 1 && !pending[0].needsSigning() && len(pending[0].entries) == 0 && pending[0].movesTags()
	if err := forEach(ctx, groupByContent(pending), func(group []*Plan) error { return a.upload(ctx, group) }); err != nil {
		return err
	}
	unsigned := slices.DeleteFunc(slices.Clone(pending), func(p *Plan) bool { return !p.needsSigning() })
	if err := forEach(ctx, groupByContent(unsigned), func(group []*Plan) error { return a.sign(ctx, group) }); err != nil {
		return err
	}
	if err := a.record(ctx, pending); err != nil {
		return err
	}
	if err := a.tag(ctx, pending, func(p *Plan) *[]string { return &p.otherTags }); err != nil {
		return err
	}
	for level := 0; len(pending) > 0; level++ {
		due := slices.DeleteFunc(slices.Clone(pending), func(p *Plan) bool { return p.Level > level })
		if err := a.tag(ctx, due, func(p *Plan) *[]string { return &p.watchedTags }); err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(p *Plan) bool { return p.Level <= level })
	}
	return nil
}

// upload gives the registry the manifests and the content tags of one group of
// groupByContent. The first plan to want a content tag gets it.
func (a *applier) upload(ctx context.Context, group []*Plan) error {
	written := map[string]bool{} // by manifest digest, and by content tag
	for _, p := range group {
		sends := p.upload != nil && !written[p.Digest]
		err := p.restore(ctx, a.client)
		if err == nil && sends {
			err = p.uploadParts(ctx, a.client, p.upload)
		}
		switch {
		case err != nil:
		case p.contentTag != "" && !written[p.contentTag]:
			err = p.put(ctx, a.client, p.Repository.WithTag(p.contentTag))
		case sends && !a.alone:
			err = p.put(ctx, a.client, p.Repository.WithDigest(p.Digest))
			p.isPinned = true
		}
		if err != nil {
			return inArtifact(p.Name, err)
		}
		written[p.Digest], written[p.contentTag] = true, true
		p.upload, p.contentTag = nil, ""
		a.report(p)
	}
	return nil
}

// record writes the records of all plans before any tag moves. A killed rollback then holds all its tags, and knows which are left.
func (a *applier) record(ctx context.Context, plans []*Plan) error {
	due := slices.DeleteFunc(slices.Clone(plans), func(p *Plan) bool { return len(p.entries) == 0 })
	return batch.Run(ctx, due, (*Plan).host, func(p *Plan) error {
		if err := p.record(ctx, a.client); err != nil {
			return inArtifact(p.Name, err)
		}
		a.report(p)
		return nil
	})
}

// sign takes plans that may share a manifest one at a time, since adding a signature reads and rewrites a tag.
func (a *applier) sign(ctx context.Context, group []*Plan) error {
	for _, p := range group {
		if err := p.sign(ctx, a.client, a.signer); err != nil {
			return err
		}
		a.report(p)
	}
	return nil
}

// tag writes one of the lists of tags of each plan, and empties it.
func (a *applier) tag(ctx context.Context, plans []*Plan, list func(*Plan) *[]string) error {
	due := slices.DeleteFunc(slices.Clone(plans), func(p *Plan) bool { return len(*list(p)) == 0 })
	return batch.Run(ctx, due, (*Plan).host, func(p *Plan) error {
		for tags := list(p); len(*tags) > 0; *tags = (*tags)[1:] {
			if err := p.move(ctx, a.client, (*tags)[0]); err != nil {
				return inArtifact(p.Name, err)
			}
		}
		a.report(p)
		return nil
	})
}

// report tells progress about p if that has nothing left to write.
func (a *applier) report(p *Plan) {
	if p.isPending() {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	p.finished = true
	if a.progress != nil {
		a.progress(p)
	}
}
