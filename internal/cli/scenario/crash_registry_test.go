package scenario

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

// step names a request by its place among those with one method and repository.
// Unlike the order of all requests, that is the same in every run.
type step struct {
	repo, method string
	n            int
}

// exchange is a request that reached a watchedRegistry.
type exchange struct {
	step
	registrytest.Request
	uri    string
	header http.Header
	body   []byte
}

// watchedRegistry takes one request at a time, and calls afterWrite before it
// answers a write. Its address outlives its content, because a root's digest
// depends on the address of what it pins.
type watchedRegistry struct {
	host       string
	options    []registrytest.Option
	afterWrite func(store http.Handler, write registrytest.Request)
	// hangUp closes the connections that a push has left open.
	hangUp func()

	mu     sync.Mutex
	store  http.Handler
	log    []exchange
	counts map[step]int
	faults map[step]registrytest.Hook
}

var repoOfPathRE = regexp.MustCompile(`^/v2/([^/]*)`)

func (r *watchedRegistry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	route := repoOfPathRE.FindStringSubmatch(req.URL.Path)
	if err != nil || route == nil {
		http.Error(w, "malformed request", http.StatusBadRequest)
		return
	}
	req.Body = io.NopCloser(bytes.NewReader(body))

	r.mu.Lock()
	defer r.mu.Unlock()
	kind := step{repo: route[1], method: req.Method}
	r.counts[kind]++
	e := exchange{step{kind.repo, kind.method, r.counts[kind]}, registrytest.Request{Method: req.Method, Path: req.URL.Path},
		req.RequestURI, req.Header, body}
	r.log = append(r.log, e)
	if e.IsWrite() {
		defer r.afterWrite(r.store, e.Request) // also when a fault cuts the connection
	}
	if fault := r.faults[e.step]; fault != nil {
		delete(r.faults, e.step)
		fault(w, req, r.store)
		return
	}
	r.store.ServeHTTP(w, req)
}

// restore replaces the content with what the writes among history made.
func (r *watchedRegistry) restore(t *testing.T, history []exchange) *registrytest.Registry {
	t.Helper()
	// A hook is the way to the handler behind a registry's address.
	handlers := make(chan http.Handler, 1)
	fresh := registrytest.Start(t, r.options...)
	fresh.SetHook(func(_ http.ResponseWriter, _ *http.Request, next http.Handler) { handlers <- next })
	ping, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+fresh.Host+"/v2/", nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := new(http.Transport).RoundTrip(ping)
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	fresh.Close()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.store = <-handlers
	for _, e := range history {
		if !e.IsWrite() {
			continue
		}
		req, got := httptest.NewRequestWithContext(t.Context(), e.Method, e.uri, bytes.NewReader(e.body)), httptest.NewRecorder()
		req.Header = e.header
		if r.store.ServeHTTP(got, req); got.Code/100 != 2 {
			t.Fatalf("replaying %s: %d %s", e.Request, got.Code, got.Body)
		}
	}
	return fresh
}

// arm begins a run, in which each of faults strikes once.
func (r *watchedRegistry) arm(faults map[step]registrytest.Hook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log, r.counts, r.faults = nil, map[step]int{}, faults
}

// disarm ends a run. It returns the requests, and how many faults never struck.
func (r *watchedRegistry) disarm() (log []exchange, missed int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log, len(r.faults)
}
