package rig

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// Registry is a distribution registry that speaks plain HTTP and needs no login.
type Registry struct {
	// Host is the address and port.
	Host    string
	process *process
}

// NewRegistry starts a further registry for one test.
func (r *Rig) NewRegistry(t testing.TB) *Registry {
	t.Helper()
	registry, err := startRegistry(t.Context(), r.newGroup(t))
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("registry %s:\n%s", registry.Host, registry.process.tail(""))
		}
	})
	return registry
}

const registryConfig = `version: 0.1
log: {level: error}
http: {addr: %q}
storage:
  filesystem: {rootdirectory: registry}
  delete: {enabled: true}
`

func startRegistry(ctx context.Context, g *group) (*Registry, error) {
	host := freeAddress()
	if err := g.write("registry.yaml", fmt.Sprintf(registryConfig, host)); err != nil {
		return nil, err
	}
	p, err := g.start(ctx, server{
		program: "docker-registry",
		args:    []string{"serve", "registry.yaml"},
		ready:   answers("http://" + host + "/v2/"),
	})
	return &Registry{Host: host, process: p}, err
}

// NewRepository returns the oci:// URL of a repository that no other test uses.
func (r *Registry) NewRepository(t testing.TB) string {
	return "oci://" + r.Host + "/" + uniqueName(t)
}

// Stop takes down a registry from NewRegistry before its test ends.
func (r *Registry) Stop() {
	r.process.stop()
}

// Recorder is a second address of a registry, which notes the writes sent to it.
type Recorder struct {
	*Registry

	mu     sync.Mutex
	writes []string
}

// Record puts a proxy in front of the registry for one test.
func (r *Registry) Record(t testing.TB) *Recorder {
	// The proxy passes Host on, so upload locations lead back through it.
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.Host})
	recorder := &Recorder{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet && req.Method != http.MethodHead {
			recorder.mu.Lock()
			recorder.writes = append(recorder.writes, req.Method+" "+req.URL.Path)
			recorder.mu.Unlock()
		}
		proxy.ServeHTTP(w, req)
	}))
	t.Cleanup(front.Close)
	recorder.Registry = &Registry{Host: front.Listener.Addr().String(), process: r.process}
	return recorder
}

// TakeWrites returns the requests other than GET and HEAD since the last call,
// as "METHOD path".
func (r *Recorder) TakeWrites() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	writes := r.writes
	r.writes = nil
	return writes
}
