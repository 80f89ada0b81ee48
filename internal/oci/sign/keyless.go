package sign

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"sync"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	sigstore "github.com/sigstore/sigstore-go/pkg/sign"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/fluxpack/fluxpack/internal/report"
)

// renewalMargin is how long before its end a certificate is replaced. A
// signature is valid only if the log receives it in the certificate's lifetime.
const renewalMargin = 3 * time.Minute

// KeylessOptions says where identity tokens and certificates come from.
type KeylessOptions struct {
	// SigningConfig and TrustedRoot are the files of a private Sigstore.
	// With neither, the public one is used.
	SigningConfig, TrustedRoot string
	Getenv                     func(string) string
	Network                    Network
}

// Keyless returns a Signer for the identity of the CI job. Fulcio and Rekor,
// which record what they are sent, get no request before the Signer is used.
func Keyless(ctx context.Context, opts KeylessOptions) (*Signer, error) {
	if opts.Network.Offline {
		return nil, report.Errorf(report.RuleOffline, report.Place{},
			"keyless signing needs Fulcio and Rekor, but --offline forbids the network").
			Fix("run without --offline")
	}
	tokens, err := findTokenSource(opts.Getenv)
	if err != nil {
		return nil, err
	}
	trusted, config, err := loadInstance(ctx, opts)
	if err != nil {
		return nil, err
	}
	services, err := selectServices(config, opts)
	if err != nil {
		return nil, err
	}
	k := &keyless{tokens: tokens, services: services, trusted: trusted}
	return &Signer{producer: k, verifier: identityVerifier{k.trust}}, nil
}

// keyless is a producer whose keys live in memory, for minutes.
type keyless struct {
	tokens   tokenSource
	services services
	trusted  *root.TrustedRoot

	mu   sync.Mutex
	held *credential
	// failed is kept, so that many artifacts do not wait in turn for a dead service.
	failed error
}

// credential is a key and its certificate.
type credential struct {
	key         sigstore.Keypair
	certificate *x509.Certificate
	// chain leads from the certificate's issuer to the root.
	chain    []*x509.Certificate
	identity verify.CertificateIdentity
	renewAt  time.Time
}

// GetCertificate lets a credential stand in for Fulcio.
func (c *credential) GetCertificate(context.Context, sigstore.Keypair, *sigstore.CertificateProviderOptions) ([]byte, error) {
	return c.certificate.Raw, nil
}

func (k *keyless) credential(ctx context.Context) (*credential, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.failed == nil && (k.held == nil || time.Now().After(k.held.renewAt)) {
		fresh, err := k.newCredential(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		k.held, k.failed = fresh, err
	}
	return k.held, k.failed
}

func (k *keyless) newCredential(ctx context.Context) (*credential, error) {
	token, err := k.tokens(ctx, k.services.transport)
	if err != nil {
		return nil, err
	}
	key, err := sigstore.NewEphemeralKeypair(nil)
	if err != nil {
		return nil, report.Errorf(report.RuleKeyless, report.Place{}, "cannot make a key: %w", err)
	}
	asked := time.Now()
	cert, err := k.services.certify(ctx, key, token)
	if err != nil {
		return nil, err
	}
	chains, err := verify.VerifyLeafCertificate(cert.NotBefore, cert, k.trusted)
	if err != nil {
		return nil, untrusted("Fulcio's certificate", err)
	}
	summary, err := certificate.SummarizeCertificate(cert)
	if err != nil {
		return nil, untrusted("Fulcio's certificate", err)
	}
	identity, err := verify.NewShortCertificateIdentity(summary.Issuer, "", summary.SubjectAlternativeName, "")
	if err != nil {
		return nil, untrusted("Fulcio's certificate", err)
	}
	// Renewal is timed from the certificate's lifetime and not from its expiry, so a wrong local clock does no harm.
	renewAt := asked.Add(cert.NotAfter.Sub(cert.NotBefore) - renewalMargin)
	return &credential{key: key, certificate: cert, chain: chains[0][1:], identity: identity, renewAt: renewAt}, nil
}

// trust accepts exactly the job's own identity. Only a certificate tells it:
// each Fulcio derives the subject from a token in its own way.
func (k *keyless) trust(ctx context.Context) (*root.TrustedRoot, verify.CertificateIdentity, error) {
	c, err := k.credential(ctx)
	if err != nil {
		return nil, verify.CertificateIdentity{}, err
	}
	return k.trusted, c.identity, nil
}

// sign signs content and has the signature logged.
func (k *keyless) sign(ctx context.Context, content sigstore.Content) (*protobundle.Bundle, *credential, error) {
	c, err := k.credential(ctx)
	if err != nil {
		return nil, nil, err
	}
	b, err := sigstore.Bundle(content, c.key, sigstore.BundleOptions{Context: ctx, CertificateProvider: c})
	if err != nil {
		return nil, nil, err
	}
	return b, c, k.services.log(ctx, b, encodePEM(c.certificate))
}

func (k *keyless) signLegacy(ctx context.Context, payload []byte) (legacySignature, error) {
	b, c, err := k.sign(ctx, &sigstore.PlainData{Data: payload})
	if err != nil {
		return legacySignature{}, err
	}
	entry, err := json.Marshal(newLegacyEntry(b.GetVerificationMaterial().GetTlogEntries()[0]))
	if err != nil {
		return legacySignature{}, err
	}
	sig := legacySignature{signature: b.GetMessageSignature().GetSignature(), annotations: map[string]string{
		certificateAnnotation: string(encodePEM(c.certificate)),
		chainAnnotation:       string(encodePEM(c.chain...)),
		entryAnnotation:       string(entry),
	}}
	if _, err := (identityVerifier{k.trust}).verifyLegacy(ctx, payload, sig); err != nil {
		return legacySignature{}, untrusted("the new signature", err)
	}
	return sig, nil
}

func (k *keyless) signBundle(ctx context.Context, statement []byte) ([]byte, error) {
	signed, _, err := k.sign(ctx, &sigstore.DSSEData{Data: statement, PayloadType: statementType})
	if err != nil {
		return nil, err
	}
	b, err := bundle.NewBundle(signed)
	if err == nil {
		// The statement is the caller's own, so only the signature is in question.
		_, err = identityVerifier{k.trust}.verify(ctx, b, verify.WithoutArtifactUnsafe())
	}
	if err != nil {
		return nil, untrusted("the new bundle", err)
	}
	return b.MarshalJSON()
}

// untrusted is the error for a new signature that a cluster with the same trusted root would refuse.
func untrusted(what string, err error) error {
	if report.IsRemote(err) {
		return fmt.Errorf("checking %s: %w", what, err)
	}
	return report.Errorf(report.RuleKeyless, report.Place{}, "%s does not verify against the trusted root: %w", what, err).
		Fix("check that the trusted root is current, and belongs to the same Sigstore as the signing config")
}

func encodePEM(certificates ...*x509.Certificate) []byte {
	var out []byte
	for _, c := range certificates {
		out = append(out, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	return out
}
