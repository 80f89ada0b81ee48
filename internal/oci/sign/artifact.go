package sign

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// maxSignatureSize bounds the download of a payload or a bundle.
const maxSignatureSize = 32 << 20

// artifact is a published manifest, addressed by digest.
type artifact struct {
	client *registry.Client
	ref    ociref.Ref
}

// verdict is the outcome for the signatures of one format.
type verdict struct {
	valid    bool
	identity *Identity
	// rejected has the reason for each signature that was found wanting.
	rejected []string
}

// note records what became of one signature. It returns the errors that say
// nothing about it, such as a failed download.
func (v *verdict) note(ctx context.Context, identity *Identity, err error) error {
	_, undecided := errors.AsType[*report.Error](err)
	switch {
	case err == nil:
		v.valid, v.identity = true, identity
	case undecided || ctx.Err() != nil:
		return err
	default:
		v.rejected = append(v.rejected, err.Error())
	}
	return nil
}

// tag returns the name that cosign derives from the digest.
func (a artifact) tag(suffix string) string { return registry.ReferrersTag(a.ref.Digest) + suffix }

func (a artifact) digestHex() string { return strings.TrimPrefix(a.ref.Digest, "sha256:") }

// read downloads a signature's layer. One that is lost or malformed is a reason
// to reject that signature, and must not stand in the way of another.
func (a artifact) read(ctx context.Context, layer v1.Descriptor) ([]byte, error) {
	if layer.Size > maxSignatureSize || ociref.CheckDigest(layer.Digest.String()) != nil {
		return nil, fmt.Errorf("its layer is not a SHA-256 blob of at most %d MiB", maxSignatureSize>>20)
	}
	data, err := a.client.Blob(ctx, a.ref.Repository, layer)
	if errors.Is(err, registry.ErrNotFound) {
		return nil, errors.New("its layer is gone from the registry")
	}
	return data, err
}

func (a artifact) upload(ctx context.Context, mediaType string, data []byte) (v1.Descriptor, error) {
	blob := describe(mediaType, data)
	return blob, a.client.PutBlob(ctx, a.ref.Repository, blob.Digest.String(), data)
}

func describe(mediaType string, data []byte) v1.Descriptor {
	sum := sha256.Sum256(data)
	return v1.Descriptor{
		MediaType: types.MediaType(mediaType), Size: int64(len(data)),
		Digest: v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum[:])},
	}
}
