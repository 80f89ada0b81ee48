package rig

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// A fence keeps programs on loopback. They are told that it is their HTTP proxy,
// which they bypass for loopback, and their cloud's metadata server. It refuses
// every request and remembers it.
type fence struct {
	server *httptest.Server

	mu      sync.Mutex
	refused []string
}

func startFence() *fence {
	f := &fence{}
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.refused = append(f.refused, fmt.Sprintf("%s %s%s (%s)", r.Method, r.Host, r.URL.Path, r.UserAgent()))
		http.Error(w, "the end-to-end tests reach loopback only", http.StatusForbidden)
	}))
	return f
}

func (f *fence) environ() []string {
	return []string{
		"HTTP_PROXY=" + f.server.URL,
		"HTTPS_PROXY=" + f.server.URL,
		"NO_PROXY=127.0.0.1,localhost",
		"GCE_METADATA_HOST=" + f.server.Listener.Addr().String(),
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// close stops the fence, and reports what it refused as an error.
func (f *fence) close() error {
	f.server.Close()
	if len(f.refused) == 0 {
		return nil
	}
	slices.Sort(f.refused)
	return fmt.Errorf("a program tried to reach beyond loopback:\n%s", strings.Join(slices.Compact(f.refused), "\n"))
}
