package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	indexType = string(types.OCIImageIndex)
	// maxAmendments bounds the writes to a tag that other jobs keep replacing.
	maxAmendments = 8
)

// ReferrersTag names the index that lists a digest's referrers in a registry
// without the referrers API.
func ReferrersTag(digest string) string { return strings.Replace(digest, ":", "-", 1) }

// Referrers lists the manifests whose subject is digest. Like Flux, it reads
// the fallback tag only where there is no referrers API.
func (c *Client) Referrers(ctx context.Context, repo ociref.Repository, digest string) ([]v1.Descriptor, error) {
	listed, supported, err := c.askReferrers(ctx, repo, digest)
	if supported || err != nil {
		return listed, err
	}
	index, err := c.Sidecar(ctx, repo, ReferrersTag(digest))
	if index == nil {
		return nil, err
	}
	return index.Children, nil
}

// AddReferrer lists an uploaded manifest under the fallback tag of its subject,
// beside those that are there. With the referrers API it writes nothing.
func (c *Client) AddReferrer(ctx context.Context, repo ociref.Repository, subject string, referrer v1.Descriptor) error {
	if _, supported, err := c.askReferrers(ctx, repo, subject); supported || err != nil {
		return err
	}
	tag := repo.WithTag(ReferrersTag(subject))
	return c.Amend(ctx, tag, indexType, func(held *Manifest) ([]byte, error) {
		index := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
		if held != nil && (held.MediaType != indexType || json.Unmarshal(held.Raw, &index) != nil) {
			return nil, report.Errorf(report.RuleReference, report.Place{}, "%s holds something other than an index of referrers", tag.URL()).
				Fix("delete that tag, then run the command again")
		}
		if slices.ContainsFunc(index.Manifests, func(d v1.Descriptor) bool { return d.Digest == referrer.Digest }) {
			return nil, nil
		}
		index.Manifests = append(index.Manifests, referrer)
		return json.Marshal(index)
	})
}

func (c *Client) askReferrers(
	ctx context.Context, repo ociref.Repository, digest string,
) (listed []v1.Descriptor, supported bool, err error) {
	op := &operation{repo: repo, action: "list the referrers of " + repo.Path + "@" + digest, limit: maxManifestSize}
	pages, err := c.list(ctx, op, "referrers/"+digest, http.Header{"Accept": {indexType}}, func() error {
		if served, _, _ := mime.ParseMediaType(op.reply.Header.Get("Content-Type")); !supported && served != indexType {
			return nil // some servers answer every path with a page of their own
		}
		supported = true
		var page v1.IndexManifest
		if err := json.Unmarshal(op.body, &page); err != nil {
			return err
		}
		listed = append(listed, page.Manifests...)
		return nil
	})
	if pages == 0 && lacksEndpoint(err) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	return listed, supported, nil
}

func lacksEndpoint(err error) bool {
	return !IsHostWide(err) && hasStatus(err, http.StatusNotFound, http.StatusBadRequest, http.StatusMethodNotAllowed,
		http.StatusNotAcceptable)
}

// Sidecar returns what a tag holds that need not exist, such as a signature's, or else nil.
func (c *Client) Sidecar(ctx context.Context, repo ociref.Repository, tag string) (*Manifest, error) {
	m, err := c.Manifest(ctx, repo.WithTag(tag))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return m, err
}

// Amend rewrites a tag that several jobs add to. edit gets what the tag holds,
// or nil, and returns its replacement, or nil when nothing is lacking.
//
// Registries have no conditional write, so the tag is read back, and edited
// again if another job has replaced it. A write that lands later goes unseen.
func (c *Client) Amend(ctx context.Context, tag ociref.Ref, mediaType string, edit func(held *Manifest) ([]byte, error)) error {
	for writes := 0; ; writes++ {
		held, err := c.Sidecar(ctx, tag.Repository, tag.Tag)
		if err != nil {
			return err
		}
		raw, err := edit(held)
		if raw == nil || err != nil {
			return err
		}
		if writes == maxAmendments {
			return report.Remotef("%s lost what was added to it %d times", tag.URL(), writes).
				Fix("run the command again when no other job signs this artifact")
		}
		err = c.PutManifest(ctx, tag, mediaType, raw)
		if !IsHostWide(err) && isImmutable(err) {
			return report.Remotef("%w", err).Fix("to add a second signature, exempt the tags sha256-* from immutability")
		}
		if err != nil {
			return err
		}
	}
}

// IsManifestRefused reports whether a registry turned a manifest down for its
// form or media types, and not for a lack of rights or a fault of its own.
func IsManifestRefused(err error) bool {
	return hasStatus(err, http.StatusUnsupportedMediaType) ||
		hasStatus(err, http.StatusBadRequest) && hasCode(err, ggcr.ManifestInvalidErrorCode, ggcr.UnsupportedErrorCode)
}

// Descriptor returns the manifest's entry in a list of referrers. Only Raw and MediaType need be set.
func (m *Manifest) Descriptor() v1.Descriptor {
	var parsed v1.Manifest
	_ = json.Unmarshal(m.Raw, &parsed) // a malformed one has no type and no annotations
	return v1.Descriptor{
		MediaType: types.MediaType(m.MediaType), Size: int64(len(m.Raw)),
		Digest:       v1.Hash{Algorithm: "sha256", Hex: strings.TrimPrefix(ociref.DigestOf(m.Raw), "sha256:")},
		ArtifactType: cmp.Or(parsed.ArtifactType, string(parsed.Config.MediaType)), Annotations: parsed.Annotations,
	}
}
