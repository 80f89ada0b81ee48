package sign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// identityVerifier accepts a signature that a log received while the signer
// held a certificate for an identity. It asks no log: the proof comes with the signature.
type identityVerifier struct {
	// trust is called only once there is a signature to judge, as it may need the network.
	trust func(context.Context) (*root.TrustedRoot, verify.CertificateIdentity, error)
}

// identityPolicy matches issuer and subject as Flux does: the expressions are not anchored.
func identityPolicy(v config.Verify, network Network) (verifier, error) {
	identity, err := verify.NewShortCertificateIdentity("", v.Issuer, "", v.Subject)
	if err != nil {
		return nil, report.Errorf(report.RuleKeyless, v.At, "the issuer and the subject must be regular expressions: %w", err).
			Fix("put a backslash before a character that is meant literally")
	}
	var (
		mu      sync.Mutex
		trusted *root.TrustedRoot
		failed  error
	)
	if v.TrustedRoot != "" {
		if trusted, err = readTrustedRoot(v.TrustedRoot); err != nil {
			return nil, report.Locate(err, v.Of("trustedRoot"))
		}
	}
	return identityVerifier{func(ctx context.Context) (*root.TrustedRoot, verify.CertificateIdentity, error) {
		mu.Lock()
		defer mu.Unlock()
		if trusted == nil && !report.IsRemote(failed) {
			trusted, _, failed = network.public(ctx)
		}
		return trusted, identity, failed
	}}, nil
}

func (v identityVerifier) verifyLegacy(ctx context.Context, payload []byte, sig legacySignature) (*Identity, error) {
	b, err := legacyAsBundle(payload, sig)
	if err != nil {
		return nil, err
	}
	return v.verify(ctx, b, verify.WithArtifact(bytes.NewReader(payload)))
}

func (v identityVerifier) verifyBundle(ctx context.Context, b *bundle.Bundle, digest []byte) (*Identity, error) {
	return v.verify(ctx, b, verify.WithArtifactDigest("sha256", digest))
}

func (v identityVerifier) verify(ctx context.Context, b *bundle.Bundle, artifact verify.ArtifactPolicyOption) (*Identity, error) {
	content, err := b.VerificationContent()
	if err != nil || content.Certificate() == nil {
		return nil, errNoCertificate
	}
	if len(b.GetVerificationMaterial().GetTlogEntries()) == 0 {
		return nil, errNoEntry
	}
	trusted, identity, err := v.trust(ctx)
	if err != nil {
		return nil, err
	}
	checker, err := verify.NewVerifier(trusted, verify.WithSignedCertificateTimestamps(1), verify.WithTransparencyLog(1),
		verify.WithObserverTimestamps(1))
	if err != nil {
		return nil, err
	}
	// The identity is compared apart, so that the reason can name the true signer.
	result, err := checker.Verify(b, verify.NewPolicy(artifact, verify.WithoutIdentitiesUnsafe()))
	if err != nil {
		return nil, err
	}
	signer := result.Signature.Certificate
	if identity.Verify(*signer) != nil {
		return nil, fmt.Errorf("it is by %q from the issuer %q", signer.SubjectAlternativeName, signer.Issuer)
	}
	return &Identity{Issuer: signer.Issuer, Subject: signer.SubjectAlternativeName}, nil
}

var (
	errNoCertificate = errors.New("it has no certificate")
	errNoEntry       = errors.New("it has no entry in a transparency log")
)
