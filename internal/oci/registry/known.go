package registry

import (
	"context"
	"net/http"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// The cache has each manifest under its digest, and for each tag the digest that it last held. The
// latter only says that a HEAD is likely to be enough: what a tag holds now is always the registry's word.
func manifestKey(digest string) string { return "registry manifest " + digest }
func tagKey(ref ociref.Ref) string     { return "registry tag " + ref.String() }

// knownManifest is manifest, but spares the download where the cache has what the
// tag holds. Docker Hub counts the GET of a manifest as a pull, and a HEAD not.
func (c *Client) knownManifest(ctx context.Context, ref ociref.Ref, need access) (*Manifest, error) {
	if last := c.lastSeen(ref); last != nil {
		m, err := c.confirm(ctx, ref, need, last)
		if isAbsent(err) {
			return nil, notFound(ref.URL()).Fix("check the repository and the tag or digest")
		}
		if m != nil {
			c.seen.note(ref.Repository, true)
			return m, nil
		}
		// A refusal of a HEAD has no body to give the reason, so the GET is left to meet it.
		if err != nil && (!is[*answerError](err) || hasStatus(err, http.StatusTooManyRequests)) {
			return nil, err
		}
	}
	m, err := c.manifest(ctx, ref, need)
	if err == nil {
		c.remember(ref, m.Raw)
	}
	return m, err
}

// lastSeen returns the manifest that a tag last held, or nil.
func (c *Client) lastSeen(ref ociref.Ref) []byte {
	if c.opts.Cache == nil {
		return nil
	}
	digest, _ := cache.Recall[string](c.opts.Cache, tagKey(ref))
	return c.recall(digest)
}

// confirm asks for the digest at ref, and returns nil unless that manifest is last, or another in the cache.
func (c *Client) confirm(ctx context.Context, ref ociref.Ref, need access, last []byte) (*Manifest, error) {
	op := manifestOperation(ref, need)
	err := c.run(ctx, op, func() error {
		_, err := remote.Head(op.reference(ref), op.options...)
		if op.reply != nil {
			return nil // the headers that the library demands are optional
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	digest := op.reply.Header.Get(digestHeader)
	raw := last
	if ociref.DigestOf(last) != digest {
		raw = c.recall(digest)
	}
	if raw == nil || op.reply.ContentLength != int64(len(raw)) {
		return nil, nil
	}
	m, _ := parseManifest(op.reply.Header, raw, digest) // a download says what is wrong with it
	return m, nil
}

// recall returns the cache's verified copy of a manifest, or nil.
func (c *Client) recall(digest string) []byte {
	raw, ok := cache.Recall[[]byte](c.opts.Cache, manifestKey(digest))
	if !ok || ociref.DigestOf(raw) != digest {
		return nil
	}
	return raw
}

// remember notes what a tag holds. A cache that cannot be written costs only downloads.
func (c *Client) remember(ref ociref.Ref, raw []byte) {
	if c.opts.Cache == nil || ref.Digest != "" {
		return
	}
	digest := ociref.DigestOf(raw)
	if c.recall(digest) == nil {
		cache.Offer(c.opts.Cache, manifestKey(digest), raw)
	}
	cache.Offer(c.opts.Cache, tagKey(ref), digest)
}
