// Package sigstoretest serves stand-ins for Fulcio, Rekor and the OIDC endpoint
// of GitHub Actions on loopback. Their certificates and log entries are real
// enough for cosign and Flux to verify them against the trusted root.
//
// It uses the standard library alone, so it shares no code with the clients under test.
package sigstoretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Service names one of the stand-ins by the path that it serves.
type Service string

// The stand-ins.
const (
	OIDC   Service = "/token"
	Fulcio Service = "/api/v2/signingCert"
	Rekor  Service = "/api/v1/log/entries"
)

// Sigstore is a private Sigstore that lives as long as one test.
type Sigstore struct {
	// TrustedRoot and SigningConfig are the files that describe it to clients.
	TrustedRoot, SigningConfig string

	server                   *httptest.Server
	root, issuer             *x509.Certificate
	issuerKey, ctKey, logKey key

	mu       sync.Mutex
	lifetime time.Duration
	requests map[Service]int
	failures map[Service]int
	// identities holds the tokens that were issued; Fulcio accepts no other.
	identities map[string]Identity
	// jobs holds the credentials with which jobs ask for tokens.
	jobs map[string]Identity
}

// Start serves a new Sigstore, with keys of its own.
func Start(t testing.TB) *Sigstore {
	t.Helper()
	dir := t.TempDir()
	s := &Sigstore{
		TrustedRoot: filepath.Join(dir, "trusted_root.json"), SigningConfig: filepath.Join(dir, "signing_config.json"),
		issuerKey: newKey(), ctKey: newKey(), logKey: newKey(), lifetime: 10 * time.Minute,
		requests: map[Service]int{}, failures: map[Service]int{},
		identities: map[string]Identity{}, jobs: map[string]Identity{},
	}
	rootKey := newKey()
	s.root = authority("root", rootKey, nil, rootKey)
	s.issuer = authority("intermediate", s.issuerKey, s.root, rootKey)

	mux := http.NewServeMux()
	s.handle(mux, http.MethodGet, OIDC, s.serveToken)
	s.handle(mux, http.MethodPost, Fulcio, s.serveCertificate)
	s.handle(mux, http.MethodPost, Rekor, s.serveEntry)
	s.server = httptest.NewServer(mux)
	t.Cleanup(s.server.Close)

	for file, content := range map[string]string{s.TrustedRoot: s.trustedRoot(), s.SigningConfig: s.signingConfig()} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// Fail makes a service answer with an HTTP status, and repeat the request's
// credential as a careless server might. Status 0 mends it.
func (s *Sigstore) Fail(service Service, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[service] = status
}

// Requests counts the requests that a service has had.
func (s *Sigstore) Requests(service Service) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[service]
}

// SetLifetime says how long the next certificates are valid.
func (s *Sigstore) SetLifetime(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lifetime = d
}

// handle runs serve under the lock. An error from it refuses the request.
func (s *Sigstore) handle(mux *http.ServeMux, method string, service Service, serve func(http.ResponseWriter, *http.Request) error) {
	mux.HandleFunc(method+" "+string(service), func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests[service]++
		w.Header().Set("Content-Type", "application/json")
		status, message := s.failures[service], "refused "+r.Header.Get("Authorization")
		if status == 0 {
			err := serve(w, r)
			if err == nil {
				return
			}
			status, message = http.StatusBadRequest, err.Error()
		}
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"code":%d,"message":%s}`, status, marshal(message))
	})
}

const since = `{"start":"2020-01-01T00:00:00Z"}`

func (s *Sigstore) trustedRoot() string {
	log := func(k key) string {
		return fmt.Sprintf(`{"baseUrl":%q,"hashAlgorithm":"SHA2_256","logId":{"keyId":%s},
"publicKey":{"rawBytes":%s,"keyDetails":"PKIX_ECDSA_P256_SHA_256","validFor":%s}}`, s.server.URL, marshal(k.id()), marshal(k.der()), since)
	}
	return fmt.Sprintf(`{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1",
"tlogs":[%s],
"ctlogs":[%s],
"certificateAuthorities":[{"uri":%q,"validFor":%s,"certChain":{"certificates":[{"rawBytes":%s},{"rawBytes":%s}]}}]}
`, log(s.logKey), log(s.ctKey), s.server.URL, since, marshal(s.issuer.Raw), marshal(s.root.Raw))
}

func (s *Sigstore) signingConfig() string {
	service := fmt.Sprintf(`[{"url":%q,"majorApiVersion":1,"validFor":%s,"operator":"test"}]`, s.server.URL, since)
	return fmt.Sprintf(`{"mediaType":"application/vnd.dev.sigstore.signingconfig.v0.2+json",
"caUrls":%s,
"rekorTlogUrls":%s,
"rekorTlogConfig":{"selector":"ANY"}}
`, service, service)
}

type key struct{ *ecdsa.PrivateKey }

func newKey() key { return key{must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))} }

func (k key) der() []byte { return must(x509.MarshalPKIXPublicKey(k.Public())) }

func (k key) id() []byte { return hash(k.der()) }

func (k key) sign(data []byte) []byte {
	return must(ecdsa.SignASN1(rand.Reader, k.PrivateKey, hash(data)))
}

func hash(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

func marshal[T any](v T) []byte { return must(json.Marshal(v)) }

// must is for operations that fail only through a mistake in this package.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
