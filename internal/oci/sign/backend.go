// Package sign writes and verifies cosign signatures in registries.
//
// A signature is written in two formats. Every Flux release reads the legacy
// one. From 2.8 on, Flux ignores it as soon as the artifact has any Sigstore
// bundle, such as someone else's attestation, so a bundle is written too.
//
// Where signatures are stored and what they claim is the same for keys and
// for identities. The cryptography is behind producer and verifier.
package sign

import (
	"context"

	"github.com/sigstore/sigstore-go/pkg/bundle"
)

// Annotations of a legacy signature's layer.
const (
	signatureAnnotation   = "dev.cosignproject.cosign/signature"
	certificateAnnotation = "dev.sigstore.cosign/certificate"
)

// statementType is the DSSE payload type of a bundle's statement.
const statementType = "application/vnd.in-toto+json"

// Identity is whom a keyless signature's certificate was issued to.
type Identity struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
}

// legacySignature is what a layer holds beside its payload.
type legacySignature struct {
	// signature is the raw bytes, not base64.
	signature []byte
	// annotations are further ones of the layer, such as the certificate and the log entry.
	annotations map[string]string
}

// producer makes signatures. It is safe for concurrent use.
type producer interface {
	// signLegacy signs the bytes of a simple signing payload.
	signLegacy(ctx context.Context, payload []byte) (legacySignature, error)
	// signBundle returns the JSON of a v0.3 bundle with statement in a DSSE
	// envelope of statementType.
	signBundle(ctx context.Context, statement []byte) ([]byte, error)
}

// verifier decides whether a signature is by the one it trusts, whose Identity
// is nil for a key. The caller checks what the payload claims. It is safe for
// concurrent use, and making one needs no network.
//
// A *report.Error, such as for a trust root that cannot be fetched, says that
// there is no verdict. Any other error is the reason to reject this signature.
type verifier interface {
	verifyLegacy(ctx context.Context, payload []byte, sig legacySignature) (*Identity, error)
	// verifyBundle gets the artifact's SHA-256 as raw bytes.
	verifyBundle(ctx context.Context, b *bundle.Bundle, digest []byte) (*Identity, error)
}
