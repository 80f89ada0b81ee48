// Package registry reads from and writes to OCI registries.
//
// go-containerregistry makes the requests and logs in. Beneath it, an operation
// vets each answer, and a session carries the requests over package transport. The
// library's own pings and retries are off: it would ping once per repository,
// ignore Retry-After, and fall back to plain HTTP on private addresses.
package registry

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Host is the settings of one registry. They apply to every request to it.
type Host struct {
	// PlainHTTP allows HTTP when the host does not speak HTTPS. Loopback needs no such leave.
	PlainHTTP                 bool
	CAFile, CertFile, KeyFile string
	// Credentials is user:password or a bare registry token. It replaces
	// Docker's credentials, and goes only to this host and its token service.
	Credentials string
	// Fallback is like Credentials, but serves only where Docker has none for this host.
	Fallback string
	// Login replaces Credentials with ones that expire. They too go only to
	// this host and its token service.
	Login LoginFunc
}

// Options configures a Client.
type Options struct {
	// Hosts is keyed by the host as references spell it, port included.
	Hosts     map[string]Host
	UserAgent string
	// Offline fails every request.
	Offline bool
	// PullOnly is for a run that writes nothing. Some registries create a repository when asked for the right to push to it.
	PullOnly bool
	Retry    transport.Retry
	Limits   limit.Limits
	// Cache, unless nil, keeps manifests, so that Lookup need not download one twice.
	Cache *cache.Cache
	// Debug gets the method, redacted URL and status of each request, from many goroutines.
	Debug func(line string)
	// Dial replaces the network.
	Dial transport.DialFunc
}

// Client serves one run: it remembers each host's scheme, credentials and
// tokens, and that a host did not answer. It is safe for concurrent use.
type Client struct {
	opts       Options
	hosts      onceMap[string, *session]
	transports onceMap[tlsFiles, http.RoundTripper]
	// uploads is keyed by a blob's address.
	uploads onceMap[string, struct{}]
	seen    sightings
}

// New returns a Client. It reads no file and opens no connection before the first request.
func New(opts Options) *Client {
	hosts := make(map[string]Host, len(opts.Hosts))
	for name, host := range opts.Hosts {
		hosts[strings.ToLower(name)] = host
	}
	opts.Hosts = hosts
	return &Client{opts: opts, seen: sightings{exists: map[ociref.Repository]bool{}}}
}

// Limits returns those that apply to what c downloads.
func (c *Client) Limits() limit.Limits { return c.opts.Limits }

// onceMap keeps each key's first result, good or bad, that its caller's context did not cut short.
type onceMap[K comparable, V any] struct{ cells memo.Map[K, *cell[V]] }

type cell[V any] struct {
	mu    sync.Mutex
	done  bool
	value V
	err   error
}

func (m *onceMap[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	c, _ := m.cells.Get(key, func() (*cell[V], error) { return &cell[V]{}, nil })
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.done {
		c.value, c.err = compute()
		c.done = c.err == nil || ctx.Err() == nil
	}
	return c.value, c.err
}
