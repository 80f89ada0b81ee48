// Package registry reads from and writes to OCI registries.
//
// Credentials, challenges, token exchange and the manifest formats come from
// go-containerregistry. The requests are made here, because its remote package
// pings once per repository, adds retries of its own and falls back to plain
// HTTP on private addresses.
package registry

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/files/limit"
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
	Retry   transport.Retry
	Limits  limit.Limits
	// Debug gets the method, redacted URL and status of each request, from many goroutines.
	Debug func(line string)
	// Dial replaces the network.
	Dial transport.DialFunc
}

// Client serves one run: it remembers each host's scheme, credentials and
// tokens, and that a host did not answer. It is safe for concurrent use.
type Client struct {
	opts       Options
	hosts      table[string, once[*session]]
	transports table[tlsFiles, once[http.RoundTripper]]
	// uploads is keyed by a blob's address.
	uploads table[string, upload]
}

// New returns a Client. It reads no file and opens no connection before the first request.
func New(opts Options) *Client {
	hosts := make(map[string]Host, len(opts.Hosts))
	for name, host := range opts.Hosts {
		hosts[strings.ToLower(name)] = host
	}
	opts.Hosts = hosts
	return &Client{opts: opts}
}

// Limits returns those that apply to what c downloads.
func (c *Client) Limits() limit.Limits { return c.opts.Limits }

// table is a concurrent map whose entries start as zero values.
type table[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*V
}

func (t *table[K, V]) at(key K) *V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[K]*V{}
	}
	if t.entries[key] == nil {
		t.entries[key] = new(V)
	}
	return t.entries[key]
}

// once keeps the first result, good or bad, that its caller's context did not cut short.
type once[V any] struct {
	mu    sync.Mutex
	done  bool
	value V
	err   error
}

func (o *once[V]) get(ctx context.Context, compute func() (V, error)) (V, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.done {
		o.value, o.err = compute()
		o.done = o.err == nil || ctx.Err() == nil
	}
	return o.value, o.err
}
