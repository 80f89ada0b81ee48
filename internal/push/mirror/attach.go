package mirror

import (
	"context"
	"slices"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
)

// attach adds the attachments of n, and of the manifests below it, to those at the destination.
func (u *upload) attach(ctx context.Context, n *node) error {
	var held []Attachment
	if len(n.attached) > 0 {
		var err error
		if held, err = (registrySource{client: u.req.Client}).Attached(ctx, u.to.Repository, n.Digest); err != nil {
			return err
		}
	}
	for _, a := range n.attached {
		if err := u.attachOne(ctx, n.Digest, a, held); err != nil {
			return err
		}
	}
	for _, next := range slices.Concat(n.children, n.attached) {
		if err := u.attach(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) attachOne(ctx context.Context, subject string, a *node, held []Attachment) error {
	var same *registry.Manifest
	for _, h := range held {
		if h.Tag == a.tag && (a.tag != "" || h.Manifest.Digest == a.Digest) {
			same = h.Manifest
		}
	}
	merged, config, err := mergeLegacy(same, a.Manifest)
	if err != nil || merged == same {
		return err
	}
	if err := u.storeParts(ctx, a); err != nil || u.req.DryRun {
		return err
	}
	if a.tag == "" {
		if err := u.put(ctx, u.to.WithDigest(a.Digest), a.Manifest); err != nil {
			return err
		}
		return sign.Refer(ctx, u.req.Client, u.to.Repository, subject, a.Manifest)
	}
	if config != nil {
		if err := u.req.Client.PutBlob(ctx, u.to.Repository, merged.Config.Digest.String(), config); err != nil {
			return err
		}
	}
	return u.put(ctx, u.to.WithTag(a.tag), merged)
}
