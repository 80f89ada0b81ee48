package sign

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	sigstore "github.com/sigstore/sigstore-go/pkg/sign"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/signature"
)

var errOtherKey = errors.New("it was not made with this key")

// privateKey is a producer that uses no transparency log, which Flux ignores for keys.
type privateKey struct {
	key crypto.Signer
	// hint names the public key in a bundle, as cosign does.
	hint string
}

func newKeySigner(key crypto.Signer) (*Signer, error) {
	public, err := newPublicKey(key.Public())
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(der)
	return &Signer{producer: privateKey{key, base64.StdEncoding.EncodeToString(sum[:])}, verifier: public}, nil
}

func (k privateKey) sign(data []byte) ([]byte, error) {
	return crypto.SignMessage(k.key, rand.Reader, data, crypto.SHA256)
}

func (k privateKey) signLegacy(_ context.Context, payload []byte) (legacySignature, error) {
	sig, err := k.sign(payload)
	return legacySignature{signature: sig}, err
}

func (k privateKey) signBundle(_ context.Context, statement []byte) ([]byte, error) {
	envelope := sigstore.DSSEData{Data: statement, PayloadType: statementType}
	sig, err := k.sign(envelope.PreAuthEncoding())
	if err != nil {
		return nil, err
	}
	signed := &protobundle.Bundle{MediaType: bundleType, VerificationMaterial: &protobundle.VerificationMaterial{
		Content: &protobundle.VerificationMaterial_PublicKey{PublicKey: &protocommon.PublicKeyIdentifier{Hint: k.hint}},
	}}
	envelope.Bundle(signed, sig, nil, protocommon.HashAlgorithm_SHA2_256)
	b, err := bundle.NewBundle(signed)
	if err != nil {
		return nil, err
	}
	return b.MarshalJSON()
}

// publicKey is the verifier for a key.
type publicKey struct {
	raw     signature.Verifier
	bundles *verify.Verifier
}

func newPublicKey(key crypto.PublicKey) (*publicKey, error) {
	raw, err := signature.LoadDefaultVerifier(key)
	if err != nil {
		return nil, err
	}
	trusted := root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
		return root.NewExpiringKey(raw, time.Time{}, time.Time{}), nil
	})
	bundles, err := verify.NewVerifier(trusted, verify.WithNoObserverTimestamps())
	if err != nil {
		return nil, err
	}
	return &publicKey{raw, bundles}, nil
}

func (k *publicKey) verifyLegacy(_ context.Context, payload []byte, sig legacySignature) (*Identity, error) {
	if k.raw.VerifySignature(bytes.NewReader(sig.signature), bytes.NewReader(payload)) != nil {
		return nil, errOtherKey
	}
	return nil, nil
}

func (k *publicKey) verifyBundle(_ context.Context, b *bundle.Bundle, digest []byte) (*Identity, error) {
	if _, err := k.bundles.Verify(b, verify.NewPolicy(verify.WithArtifactDigest("sha256", digest), verify.WithKey())); err != nil {
		return nil, errOtherKey
	}
	return nil, nil
}
