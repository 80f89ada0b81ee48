package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	// maxManifestSize is the size that the distribution specification asks registries to accept.
	maxManifestSize = 4 << 20

	fluxTypePrefix = "application/vnd.cncf.flux."
	digestHeader   = "Docker-Content-Digest"
)

// Manifest is what a tag or digest holds. The parsed fields are empty when it
// is neither a well-formed image manifest nor a well-formed index.
type Manifest struct {
	Raw []byte
	// Digest is computed from Raw.
	Digest    string
	MediaType string

	Annotations map[string]string
	// Config and Layers are those of an image manifest.
	Config v1.Descriptor
	Layers []v1.Descriptor
	// Children are the manifests of an index.
	Children []v1.Descriptor
}

// Manifest downloads and verifies the manifest at ref.
func (c *Client) Manifest(ctx context.Context, ref ociref.Ref) (*Manifest, error) {
	m, err := c.manifest(ctx, ref, read)
	if ref.Digest == "" && hasStatus(err, http.StatusForbidden) {
		if lacks, _ := c.lacksTag(ctx, ref.Repository, ref.Identifier()); lacks { // without the list, the denial stands
			return nil, notFound(ref.URL()).Fix("check the repository and the tag")
		}
	}
	return m, err
}

func (c *Client) manifest(ctx context.Context, ref ociref.Ref, need access) (m *Manifest, err error) {
	op := manifestOperation(ref, need)
	err = c.run(ctx, op, func() error {
		_, err := remote.Get(op.reference(ref), op.options...)
		// Once the answer has come whole, parseManifest says better what is wrong with it.
		if op.reply != nil && !is[*url.Error](err) {
			m, err = parseManifest(op.reply.Header, op.body, ref.Digest)
		}
		return err
	})
	if isAbsent(err) {
		return nil, notFound(ref.URL()).Fix("check the repository and the tag or digest")
	}
	if err == nil {
		c.seen.note(ref.Repository, true)
	}
	return m, err
}

func manifestOperation(ref ociref.Ref, need access) *operation {
	verb := "read "
	if need == write {
		verb = "write "
	}
	action := verb + strings.TrimPrefix(ref.String(), ref.Host+"/")
	return &operation{repo: ref.Repository, need: need, action: action, limit: maxManifestSize}
}

func (op *operation) reference(ref ociref.Ref) name.Reference {
	if ref.Digest != "" {
		return op.name.Digest(ref.Digest)
	}
	return op.name.Tag(ref.Identifier())
}

func parseManifest(header http.Header, raw []byte, want string) (*Manifest, error) {
	var head struct {
		SchemaVersion int    `json:"schemaVersion"`
		MediaType     string `json:"mediaType"`
	}
	if json.Unmarshal(raw, &head) != nil {
		return nil, errors.New("the answer is not a manifest")
	}
	served, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	m := &Manifest{Raw: raw, Digest: ociref.DigestOf(raw), MediaType: served}
	if kind := types.MediaType(served); !kind.IsImage() && !kind.IsIndex() {
		m.MediaType = cmp.Or(head.MediaType, served)
	}
	// The digest of a schema 1 manifest leaves out its signatures.
	if claimed := header.Get(digestHeader); head.SchemaVersion != 1 && ociref.CheckDigest(claimed) == nil {
		want = cmp.Or(want, claimed)
	}
	if want != "" && m.Digest != want {
		return nil, fmt.Errorf("the manifest has digest %s, not %s", m.Digest, want)
	}

	// A malformed manifest is no error here: a push must be able to replace it.
	switch kind := types.MediaType(m.MediaType); {
	case kind.IsImage():
		if image, err := v1.ParseManifest(bytes.NewReader(m.Raw)); err == nil {
			m.Config, m.Layers, m.Annotations = image.Config, image.Layers, image.Annotations
		}
	case kind.IsIndex():
		if index, err := v1.ParseIndexManifest(bytes.NewReader(m.Raw)); err == nil {
			m.Children, m.Annotations = index.Manifests, index.Annotations
		}
	}
	return m, nil
}

// Head returns the digest that ref resolves to. Registries that ration
// downloads of manifests do not count it.
func (c *Client) Head(ctx context.Context, ref ociref.Ref) (string, error) {
	return c.head(ctx, ref, read)
}

func (c *Client) head(ctx context.Context, ref ociref.Ref, need access) (digest string, err error) {
	op := manifestOperation(ref, need)
	err = c.run(ctx, op, func() error {
		described, err := remote.Head(op.reference(ref), op.options...)
		if err == nil {
			digest = described.Digest.String()
		}
		if op.reply != nil {
			return nil // the headers that the library demands are optional
		}
		return err
	})
	if isAbsent(err) {
		return "", notFound(ref.URL()).Fix("check the repository and the tag or digest")
	}
	if err != nil || ociref.CheckDigest(digest) == nil {
		return digest, err
	}
	m, err := c.Manifest(ctx, ref)
	if err != nil {
		return "", err
	}
	return m.Digest, nil
}

// errListsReferrer stops the library where, having written a manifest with a subject, it
// would list it under the fallback tag. AddReferrer does that, and allows for other jobs.
var errListsReferrer = errors.New("a write reads nothing")

// rawManifest is a manifest as the library takes it.
type rawManifest struct {
	mediaType string
	raw       []byte
}

func (m rawManifest) RawManifest() ([]byte, error)        { return m.raw, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return types.MediaType(m.mediaType), nil }

// PutManifest writes a manifest, whose blobs the repository must have, under
// ref's digest or else its tag.
func (c *Client) PutManifest(ctx context.Context, ref ociref.Ref, mediaType string, raw []byte) error {
	op := manifestOperation(ref, write)
	err := c.run(ctx, op, func() error {
		err := remote.Put(op.reference(ref), rawManifest{mediaType, raw}, op.options...)
		if errors.Is(err, errListsReferrer) {
			return nil
		}
		return err
	})
	digest := ociref.DigestOf(raw)
	if err == nil {
		c.seen.note(ref.Repository, true)
		if stored := op.reply.Header.Get(digestHeader); ociref.CheckDigest(stored) == nil && stored != digest {
			return report.Remotef("registry %s stored %s as %s, not as %s", op.host, ref, stored, digest).
				Fix("use a registry that keeps manifests byte for byte")
		}
		c.remember(ref, raw)
		return nil
	}
	if !is[*answerError](err) || IsHostWide(err) {
		return err
	}

	// Where tags are immutable, the repeat of a write whose answer got lost is refused.
	held, headErr := c.Head(ctx, ref)
	switch {
	case headErr == nil && held == digest:
		return nil
	case headErr == nil && isImmutable(err):
		return report.Remotef("%w", err).
			Fix("the tag holds %s and the registry does not let it move: push to a new tag, or exempt this one from immutability", held)
	case hasCode(err, ggcr.ManifestInvalidErrorCode, ggcr.UnsupportedErrorCode) || hasStatus(err, http.StatusUnsupportedMediaType):
		if bytes.Contains(raw, []byte(fluxTypePrefix)) {
			return hostWide(report.Remotef("%w", err).
				Fix("if the registry does not allow Flux's media types, set `mediaTypes: oci` or pass --media-types oci"))
		}
	}
	return err
}

// isImmutable recognises the refusals to move a tag, for which there is no standard code.
func isImmutable(err error) bool {
	return hasStatus(err, http.StatusConflict, http.StatusPreconditionFailed) || hasCode(err, ggcr.TagInvalidErrorCode) ||
		registrySays(err, "immutab", "overwrit")
}
