package sign

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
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
	// rejected has the reason for each signature that is not valid.
	rejected []string
}

// note records whether one signature is valid. An error that leaves that
// open, such as a failed download, is returned instead.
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

func (a artifact) upload(ctx context.Context, mediaType types.MediaType, data []byte) (v1.Descriptor, error) {
	blob := pack.NewBlob(mediaType, data)
	return blob.Descriptor(), a.client.PutBlob(ctx, a.ref.Repository, blob.Digest, data)
}

// Signer signs published manifests. It is safe for concurrent use on different ones.
type Signer struct {
	producer producer
	// verifier recognises the signatures that producer made, in any run.
	verifier verifier
}

// Ensure adds the formats in which a published manifest lacks a valid signature
// by s, and keeps the signatures of others. It writes nothing when both are there.
//
// A registry that refuses bundles gets the legacy signature alone, with a warning.
func (s *Signer) Ensure(ctx context.Context, client *registry.Client, repo ociref.Repository, blob pack.Blob) ([]report.Finding, error) {
	a := artifact{client, repo.WithDigest(blob.Digest)}
	if _, err := s.ensure(ctx, a.checkLegacy, func() error { return a.addLegacy(ctx, s.producer) }); err != nil {
		return nil, fmt.Errorf("signing: %w", err)
	}
	others, err := s.ensure(ctx, a.checkBundles, func() error { return a.addBundle(ctx, s.producer, blob) })
	switch {
	case err == nil:
		return nil, nil
	case !registry.IsManifestRefused(err):
		return nil, fmt.Errorf("signing: %w", err)
	case others > 0:
		return nil, report.Remotef("signing: %s has bundles by others, which hide a legacy signature from Flux 2.8 and later, "+
			"and ours was refused: %w", a.ref.URL(), err).
			Fix("run the command again, or allow the type %s in the registry", bundleType)
	}
	return []report.Finding{BundleRefused(err)}, nil
}

// BundleRefused returns the warning for a manifest that has its legacy signature, and whose bundle met err.
func BundleRefused(err error) report.Finding {
	return report.Warningf(report.RuleSignature, report.Place{},
		"only the legacy signature was written, because the Sigstore bundle was refused: %v", err).
		Fix("Flux accepts that signature; to store both, allow the type %s in the registry", bundleType)
}

// ensure calls add unless check finds a signature by s. It also returns how many signatures by others it found.
func (s *Signer) ensure(ctx context.Context, check func(context.Context, verifier) (verdict, error), add func() error) (int, error) {
	before, err := check(ctx, s.verifier)
	if err != nil || before.valid {
		return 0, err
	}
	err = add()
	if err != nil && !registry.IsHostWide(err) {
		// Where tags are immutable, a job with the same key may have won the race.
		if after, checkErr := check(ctx, s.verifier); checkErr == nil && after.valid {
			return 0, nil
		}
	}
	return len(before.rejected), err
}
