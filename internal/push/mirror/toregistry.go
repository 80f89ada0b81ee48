package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// upload takes one artifact to one repository.
type upload struct {
	*job
	req Request
	to  ociref.Ref
}

func toRegistry(ctx context.Context, req Request, jobs []*job) error {
	uploads, err := place(req, jobs)
	if err != nil {
		return err
	}
	err = each(uploads, func(u *upload) error {
		if !IsInternalTag(u.to.Tag) {
			return nil
		}
		_, err := u.replaced(ctx)
		return err
	})
	if err != nil {
		return err
	}
	// Uploads to one repository take turns, since they may share a signature tag.
	var queues [][]*upload
	queueOf := map[ociref.Repository]int{}
	for _, u := range uploads {
		i, found := queueOf[u.to.Repository]
		if !found {
			i, queues = len(queues), append(queues, nil)
			queueOf[u.to.Repository] = i
		}
		queues[i] = append(queues[i], u)
	}
	err = each(queues, func(queue []*upload) error {
		for _, u := range queue {
			if err := u.transfer(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(uploads, func(a, b *upload) int { return cmp.Compare(b.Depth, a.Depth) })
	for _, u := range uploads {
		if err := u.moveTag(ctx); err != nil {
			return err
		}
	}
	return nil
}

// place gives each job its address at the destination.
func place(req Request, jobs []*job) ([]*upload, error) {
	root, to := jobs[0], req.To.Ref
	to.Tag = cmp.Or(to.Tag, root.Ref.Tag)
	switch {
	case to.Digest != "" && to.Digest != root.Digest:
		return nil, report.Errorf(report.RuleCopy, report.Place{}, "the artifact has digest %s, and a copy cannot make it %s", root.Digest, to.Digest).
			Fix("leave the digest out of the destination")
	case to.Tag == "" && to.Digest == "" && root.Ref.Path == "":
		return nil, report.Errorf(report.RuleUsage, report.Place{}, "the layout records no tag for %s", root.Name).Fix("write %s:TAG", to.URL())
	}
	var uploads []*upload
	claimed := map[ociref.Ref]string{}
	for _, j := range jobs {
		u := &upload{job: j, req: req, to: to}
		if j != root {
			u.to = j.Pin
			u.to.Host = to.Host
		}
		j.entry.Repository, j.entry.URL = u.to.Repository.String(), u.to.WithDigest(j.Digest).URL()
		if tag := u.to.WithTag(u.to.Tag); tag.Tag != "" {
			if other := claimed[tag]; other != "" && other != j.Digest {
				return nil, report.Errorf(report.RuleCopy, report.Place{}, "%s would have to hold both %s and the pinned %s", tag.URL(), other, j.Pin.URL()).
					Fix("copy to another repository or tag")
			}
			claimed[tag], j.entry.Tags = j.Digest, []string{tag.Tag}
		}
		uploads = append(uploads, u)
	}
	return uploads, nil
}

// transfer writes everything but the tag that clusters may watch.
func (u *upload) transfer(ctx context.Context) error {
	if err := u.store(ctx, u.node); err != nil {
		return err
	}
	if err := u.keep(ctx); err != nil {
		return err
	}
	return u.attach(ctx, u.node)
}

// store writes a manifest under its digest, unless it is there.
func (u *upload) store(ctx context.Context, n *node) error {
	at := u.to.WithDigest(n.Digest)
	if _, err := u.req.Client.Head(ctx, at); !errors.Is(err, registry.ErrNotFound) {
		return err
	}
	if err := u.storeParts(ctx, n); err != nil {
		return err
	}
	return u.put(ctx, at, n.Manifest)
}

// storeParts writes what a registry demands before it accepts n.
func (u *upload) storeParts(ctx context.Context, n *node) error {
	if u.uploaded = true; u.req.DryRun {
		return nil
	}
	for _, child := range n.children {
		if err := u.store(ctx, child); err != nil {
			return err
		}
	}
	for _, d := range n.blobs() {
		has, err := u.req.Client.HasBlob(ctx, u.to.Repository, d.Digest.String())
		if err != nil {
			return err
		}
		if has {
			continue
		}
		data, err := u.req.From.blob(ctx, u.Ref.Repository, d)
		if err != nil {
			return err
		}
		if err := u.req.Client.PutBlob(ctx, u.to.Repository, d.Digest.String(), data); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) put(ctx context.Context, at ociref.Ref, m *registry.Manifest) error {
	if u.req.DryRun {
		return nil
	}
	return u.req.Client.PutManifest(ctx, at, m.MediaType, m.Raw)
}

// lookup returns what a tag holds, or nil.
func (u *upload) lookup(ctx context.Context, tag string) (*registry.Manifest, error) {
	m, err := u.req.Client.Lookup(ctx, u.to.Repository, tag)
	if errors.Is(err, registry.ErrNotFound) {
		return nil, nil
	}
	return m, err
}

// keep sets the content tag, which never moves. The annotation that names it is
// not trusted to name any other kind of tag.
func (u *upload) keep(ctx context.Context) error {
	tag := u.Annotations[pack.ContentTagAnnotation]
	if !ociref.IsContentTag(tag) || tag == u.to.Tag {
		return nil
	}
	held, err := u.lookup(ctx, tag)
	switch {
	case err != nil:
		return err
	case held == nil:
		u.tagged = true
		return u.put(ctx, u.to.WithTag(tag), u.Manifest)
	case held.Digest != u.Digest && u.to.Tag == "":
		u.warnings = append(u.warnings, report.Warningf(report.RuleCopy, report.Place{}, "%s holds another manifest, so no tag keeps %s", u.to.WithTag(tag).URL(), u.Digest).
			Fix("if the registry removes untagged manifests, copy this one to a tag of its own"))
	}
	return nil
}

func (u *upload) moveTag(ctx context.Context) error {
	if u.to.Tag == "" {
		return nil
	}
	var err error
	if u.entry.PreviousDigest, err = u.replaced(ctx); err != nil || u.entry.PreviousDigest == u.Digest {
		return err
	}
	u.tagged = true
	return u.put(ctx, u.to.WithTag(u.to.Tag), u.Manifest)
}

// replaced returns the digest that the destination's tag holds, or "". It fails
// if the artifact may not have that tag.
func (u *upload) replaced(ctx context.Context) (string, error) {
	held, err := u.lookup(ctx, u.to.Tag)
	if err != nil {
		return "", err
	}
	digest := ""
	if held != nil {
		digest = held.Digest
	}
	return digest, checkInternalTag(u.to.WithTag(u.to.Tag).URL(), u.to.Tag, digest, u.Artifact)
}
