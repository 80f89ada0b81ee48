package sign

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/sigstore/sigstore-go/pkg/bundle"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

const (
	bundleTypePrefix = "application/vnd.dev.sigstore.bundle"
	bundleType       = bundleTypePrefix + ".v0.3+json"
	emptyType        = "application/vnd.oci.empty.v1+json"
	// predicateAnnotation repeats the predicate type of a bundle in its manifest.
	predicateAnnotation = "dev.sigstore.bundle.predicateType"
	// signPredicate tells a signature from an attestation, which may well say that the artifact is bad.
	signPredicate = "https://sigstore.dev/cosign/sign/v1"
)

// statement is the in-toto statement that a bundle signs.
type statement struct {
	Type          string    `json:"_type"`
	Subject       []subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     struct{}  `json:"predicate"`
}

type subject struct {
	Digest map[string]string `json:"digest"`
}

// referrers downloads the manifests that refer to a. An index may outlive an
// entry that the registry has collected, which is no referrer any more.
func (a artifact) referrers(ctx context.Context) ([]*registry.Manifest, error) {
	listed, err := a.client.Referrers(ctx, a.ref.Repository, a.ref.Digest)
	if err != nil {
		return nil, err
	}
	var found []*registry.Manifest
	for _, entry := range listed {
		m, err := a.client.Manifest(ctx, a.ref.WithDigest(entry.Digest.String()))
		if errors.Is(err, registry.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found = append(found, m)
	}
	return found, nil
}

// isBundle looks at the layer's type, as Flux does: indexes often give the wrong artifact type.
func isBundle(m *registry.Manifest) bool {
	return len(m.Layers) == 1 && strings.HasPrefix(string(m.Layers[0].MediaType), bundleTypePrefix)
}

// checkBundles looks for a referrer that v accepts.
func (a artifact) checkBundles(ctx context.Context, v verifier) (found verdict, err error) {
	referrers, err := a.referrers(ctx)
	if err != nil {
		return found, err
	}
	for _, m := range referrers {
		if !isBundle(m) {
			continue
		}
		identity, err := a.checkBundle(ctx, v, m.Layers[0])
		if err := found.note(ctx, identity, err); err != nil || found.valid {
			return found, err
		}
	}
	return found, nil
}

func (a artifact) checkBundle(ctx context.Context, v verifier, layer v1.Descriptor) (*Identity, error) {
	b, claim, err := a.readBundle(ctx, layer)
	if err != nil {
		return nil, err
	}
	if claim.PredicateType != signPredicate {
		return nil, fmt.Errorf("it is an attestation of type %.100q, not a signature", claim.PredicateType)
	}
	if !slices.ContainsFunc(claim.Subject, func(s subject) bool { return s.Digest["sha256"] == a.digestHex() }) {
		return nil, errors.New("it signs another artifact")
	}
	digest, err := hex.DecodeString(a.digestHex())
	if err != nil {
		return nil, err
	}
	return v.verifyBundle(ctx, b, digest)
}

// readBundle downloads and parses a bundle. It verifies nothing.
func (a artifact) readBundle(ctx context.Context, layer v1.Descriptor) (*bundle.Bundle, statement, error) {
	var claim statement
	data, err := a.read(ctx, layer)
	if err != nil {
		return nil, claim, err
	}
	b := new(bundle.Bundle)
	if b.UnmarshalJSON(data) != nil || !b.MinVersion("v0.3") {
		return nil, claim, errors.New("it is not a bundle of version 0.3 or later")
	}
	envelope := b.GetDsseEnvelope()
	if envelope.GetPayloadType() != statementType || json.Unmarshal(envelope.GetPayload(), &claim) != nil {
		return nil, claim, errors.New("it holds no in-toto statement")
	}
	return b, claim, nil
}

// addBundle uploads a referrer of manifest and makes it findable.
func (a artifact) addBundle(ctx context.Context, p producer, manifest pack.Blob) error {
	claim, err := json.Marshal(statement{
		Type: "https://in-toto.io/Statement/v1", PredicateType: signPredicate,
		Subject: []subject{{Digest: map[string]string{"sha256": a.digestHex()}}},
	})
	if err != nil {
		return err
	}
	signed, err := p.signBundle(ctx, claim)
	if err != nil {
		return err
	}
	config, err := a.upload(ctx, emptyType, []byte("{}"))
	if err != nil {
		return err
	}
	layer, err := a.upload(ctx, bundleType, signed)
	if err != nil {
		return err
	}
	raw, err := json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, ArtifactType: bundleType,
		Config: config, Layers: []v1.Descriptor{layer}, Subject: new(manifest.Descriptor()),
		Annotations: map[string]string{"dev.sigstore.bundle.content": "dsse-envelope", predicateAnnotation: signPredicate},
	})
	if err != nil {
		return err
	}
	referrer := &registry.Manifest{Raw: raw, Digest: ociref.DigestOf(raw), MediaType: string(types.OCIManifestSchema1)}
	return Attach(ctx, a.client, a.ref, "", referrer)
}
