package sign

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/report"
)

// attester signs statements of another predicate type.
type attester struct{ producer }

func (a attester) signBundle(ctx context.Context, statement []byte) ([]byte, error) {
	return a.producer.signBundle(ctx, bytes.ReplaceAll(statement, []byte(signPredicate), []byte("https://slsa.dev/provenance/v1")))
}

func TestAnAttestationIsNoSignature(t *testing.T) {
	s, signer := store(t), freshSigner(t)
	noError(t, s.artifact().addBundle(t.Context(), attester{signer.producer}, s.manifest))
	if _, err := s.verify(signer); !errors.Is(err, ErrNotSigned) || !strings.Contains(err.Error(), "attestation") {
		t.Error(err)
	}
	s.mustSign(signer)
	s.wantFormats(signer, "legacy bundle")
}

func TestADenialIsNeverUnsigned(t *testing.T) {
	for _, denied := range []string{"/referrers/", "/manifests/sha256", "/blobs/"} {
		s, signer := store(t), freshSigner(t)
		noError(t, s.artifact().addBundle(t.Context(), signer.producer, s.manifest))
		s.SetHook(registrytest.When(
			func(req *http.Request) bool { return strings.Contains(req.URL.Path, denied) },
			func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				registrytest.Refuse(w, http.StatusForbidden, "DENIED", "no")
			}))
		if _, err := s.verify(signer); !report.IsRemote(err) || errors.Is(err, ErrNotSigned) {
			t.Errorf("%s denied: %v", denied, err)
		}
	}
}

func TestKeysThatFluxCannotVerifyAreRefused(t *testing.T) {
	_, edwards, err := ed25519.GenerateKey(rand.Reader)
	noError(t, err)
	p384, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	noError(t, err)
	for _, key := range []any{edwards, p384} {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		noError(t, err)
		der, err = encrypted.EncryptWithCustomKDFParameters(der, nil, encrypted.Legacy)
		noError(t, err)
		env := map[string]string{"KEY": string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED COSIGN PRIVATE KEY", Bytes: der}))}
		if _, err := LoadKey("env://KEY", func(name string) string { return env[name] }); err == nil ||
			!strings.Contains(err.Error(), "Flux cannot verify") {
			t.Errorf("%T: %v", key, err)
		}
	}
}
