package push

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// smallBlob is the size up to which sending a blob again costs about as much
// as asking whether the registry has it.
const smallBlob = 256 << 10

// Signer signs manifests. It is called concurrently, for different ones.
type Signer interface {
	// Ensure adds what a published manifest lacks of the signer's signatures, and
	// writes nothing when they are there and valid.
	Ensure(ctx context.Context, client *registry.Client, repo ociref.Repository, manifest pack.Blob) (warnings []report.Finding, err error)
}

// Apply carries out plans in four steps: it uploads, signs unless signer is nil, moves the tags that no
// cluster watches, and moves the watched tags, level by level. Each step ends for all plans
// before the next begins, and a failure in one stops those after it.
//
// progress, unless nil, is called once for each plan that is finished, one call
// at a time. The plans that are not finished get the status Failed.
func Apply(ctx context.Context, client *registry.Client, plans []*Plan, signer Signer, progress func(*Plan)) error {
	a := &applier{client: client, signer: signer, progress: progress, finished: map[*Plan]bool{}}
	err := a.run(ctx, plans)
	for _, p := range plans {
		if !a.finished[p] {
			p.Status = Failed
		}
	}
	return err
}

type applier struct {
	client   *registry.Client
	signer   Signer
	progress func(*Plan)
	// alone says that no signature and no other artifact waits for the manifest,
	// so that its first tag may as well upload it.
	alone bool

	mu       sync.Mutex
	finished map[*Plan]bool
}

func (a *applier) run(ctx context.Context, plans []*Plan) error {
	if err := checkTags(plans); err != nil {
		return err
	}
	for _, p := range plans {
		p.unsigned = a.signer != nil
		a.report(p)
	}
	pending := slices.DeleteFunc(slices.Clone(plans), func(p *Plan) bool { return !p.isPending() })
	a.alone = len(pending) == 1 && a.signer == nil
	if err := forEach(ctx, groupByContent(pending), func(group []*Plan) error { return a.upload(ctx, group) }); err != nil {
		return err
	}
	if err := forEach(ctx, groupByContent(pending), func(group []*Plan) error { return a.sign(ctx, group) }); err != nil {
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

// upload gives the registry the manifests and the content tag of plans that
// have one repository and one content. The first to want the content tag gets it.
func (a *applier) upload(ctx context.Context, group []*Plan) error {
	sent := map[string]bool{} // by manifest digest
	tagged := false
	for _, p := range group {
		sends := p.upload != nil && !sent[p.Digest]
		tags := p.contentTag != "" && !tagged
		if sends {
			if err := a.uploadBlobs(ctx, p); err != nil {
				return blame(p, err)
			}
		}
		if tags || sends && !a.alone {
			ref := p.Repository.WithDigest(p.Digest)
			if tags {
				ref = p.Repository.WithTag(p.contentTag)
			}
			if err := a.client.PutManifest(ctx, ref, p.manifest.MediaType, p.manifest.Data); err != nil {
				return blame(p, err)
			}
		}
		sent[p.Digest], tagged = true, tagged || tags
		p.upload, p.contentTag = nil, ""
		a.report(p)
	}
	return nil
}

func (a *applier) uploadBlobs(ctx context.Context, p *Plan) error {
	// The config is the same in every version, so a repository in use has it.
	// The layer is there only if an earlier run broke off.
	var both errgroup.Group
	both.Go(func() error { return a.uploadBlob(ctx, p, p.upload.Config, p.inUse) })
	both.Go(func() error { return a.uploadBlob(ctx, p, p.upload.Layer, len(p.upload.Layer.Data) > smallBlob) })
	return both.Wait()
}

func (a *applier) uploadBlob(ctx context.Context, p *Plan, blob pack.Blob, askFirst bool) error {
	if askFirst {
		if has, err := a.client.HasBlob(ctx, p.Repository, blob.Digest); has || err != nil {
			return err
		}
	}
	return a.client.PutBlob(ctx, p.Repository, blob.Digest, blob.Data)
}

// sign takes plans that may share a manifest one at a time, since adding a
// signature reads and rewrites a tag.
func (a *applier) sign(ctx context.Context, group []*Plan) error {
	for _, p := range group {
		if !p.unsigned {
			continue
		}
		warnings, err := a.signer.Ensure(ctx, a.client, p.Repository, p.manifest)
		if err != nil {
			return blame(p, err)
		}
		p.unsigned, p.Signed, p.SignerWarnings = false, true, warnings
		a.report(p)
	}
	return nil
}

// tag writes one of the lists of tags of each plan, and empties it.
func (a *applier) tag(ctx context.Context, plans []*Plan, list func(*Plan) *[]string) error {
	var jobs [][]*Plan
	for _, p := range plans {
		if len(*list(p)) > 0 {
			jobs = append(jobs, []*Plan{p})
		}
	}
	return forEach(ctx, jobs, func(job []*Plan) error {
		p := job[0]
		for tags := list(p); len(*tags) > 0; *tags = (*tags)[1:] {
			if err := a.client.PutManifest(ctx, p.Repository.WithTag((*tags)[0]), p.manifest.MediaType, p.manifest.Data); err != nil {
				return blame(p, err)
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
	a.finished[p] = true
	if a.progress != nil {
		a.progress(p)
	}
}
