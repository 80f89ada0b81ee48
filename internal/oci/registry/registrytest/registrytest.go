// Package registrytest runs an OCI registry on loopback for tests.
//
// It is go-containerregistry's in-memory registry, made as strict as a real
// one: blobs belong to a repository, and a manifest needs its blobs. A Profile
// makes it behave as a hosted registry.
package registrytest

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// RemoteHost is a name that is not loopback and that the certificate of a TLS
// registry covers. Use it only together with Registry.Dial.
const RemoteHost = "registry.example.com"

// Registry is a running registry. Its methods are safe for concurrent use.
type Registry struct {
	// Host is 127.0.0.1:PORT.
	Host string
	// CAFile holds the certificate to trust, with the TLS option.
	CAFile string

	t      testing.TB
	server *httptest.Server
	store  *contents
	blobs  *blobStore

	profile                Profile
	signedOnly             bool
	tls, bearer, immutable bool
	accounts               []account
	configTypes            []string
	// referrers is nil without the referrers API.
	referrers *referrerStore

	mu       sync.Mutex
	hook     Hook
	requests []Request
	grants   map[string]grant
	scopes   []string
}

// Request is an entry of the request log.
type Request struct {
	Method string
	// Path has no query.
	Path string
}

func (r Request) String() string { return r.Method + " " + r.Path }

// IsWrite reports whether the request would change the registry.
func (r Request) IsWrite() bool {
	return r.Method != http.MethodGet && r.Method != http.MethodHead && r.Path != TokenPath
}

// Hook stands between the request log and the registry. It answers a request
// itself, or passes it to next.
type Hook func(w http.ResponseWriter, req *http.Request, next http.Handler)

// Option configures a Registry.
type Option func(*Registry)

// TLS serves HTTPS with a certificate that only CAFile vouches for.
func TLS() Option { return func(r *Registry) { r.tls = true } }

// ImmutableTags refuses any write to a tag that exists, whatever the digest, as Harbor does.
func ImmutableTags() Option { return func(r *Registry) { r.immutable = true } }

// ConfigTypes refuses manifests with any other config type, as GitLab does.
func ConfigTypes(allowed ...string) Option { return func(r *Registry) { r.configTypes = allowed } }

// WithHook starts the registry with a hook.
func WithHook(hook Hook) Option { return func(r *Registry) { r.hook = hook } }

// Start runs a registry until the test ends.
func Start(t testing.TB, opts ...Option) *Registry {
	t.Helper()
	quiet := log.New(io.Discard, "", 0)
	r := &Registry{t: t, blobs: &blobStore{}, grants: map[string]grant{}}
	r.store = &contents{store: registry.New(registry.Logger(quiet), registry.WithBlobHandler(r.blobs)), repos: map[string]*repository{}}
	for _, opt := range opts {
		opt(r)
	}
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	r.server.Config.ErrorLog = quiet
	r.Host = r.server.Listener.Addr().String()
	t.Cleanup(r.Close)
	if !r.tls {
		r.server.Start()
		return r
	}
	r.server.StartTLS()
	r.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw})
	if err := os.WriteFile(r.CAFile, certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	return r
}

// Close stops the registry, so that connections to Host are refused.
func (r *Registry) Close() {
	r.server.CloseClientConnections()
	r.server.Close()
}

func (r *Registry) serve(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, Request{req.Method, req.URL.Path})
	hook := r.hook
	r.mu.Unlock()

	next := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.admit(w, req) {
			r.serveAsProfile(w, req)
		}
	})
	if hook == nil {
		next(w, req)
		return
	}
	hook(w, req, next)
}

// Repository addresses a repository of this registry.
func (r *Registry) Repository(path string) ociref.Repository {
	return ociref.Repository{Host: r.Host, Path: path}
}

// Dial connects to this registry whatever the address, so that a test can give it any name.
func (r *Registry) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, r.Host)
}

// SetHook replaces the hook. Nil removes it.
func (r *Registry) SetHook(hook Hook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hook = hook
}

// Requests returns what has arrived since the start or the last Reset.
func (r *Registry) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Writes counts the Requests that would change the registry, refused ones too.
func (r *Registry) Writes() int {
	return len(slices.DeleteFunc(r.Requests(), func(req Request) bool { return !req.IsWrite() }))
}

// Reset empties the logs of requests and scopes. The registry keeps its content.
func (r *Registry) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests, r.scopes = nil, nil
}
