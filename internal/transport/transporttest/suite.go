// Package transporttest is the one suite of faults that every client of a
// remote must pass. It puts a proxy in front of the remote, and spoils each
// request in turn in each way: once, and then for good.
package transporttest

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Remote is a server on loopback and a job that uses it.
type Remote struct {
	Name string
	// Upstream is the server's host and port. It speaks plain HTTP.
	Upstream string
	// Prepare returns the job for one case, which reaches the server at host.
	// Each call of the job is one run, and they share a cache. A job whose
	// result is wrong returns an error that is not a remote's.
	Prepare func(t *testing.T, host string, retry transport.Retry) (job func() error)
	// Blind names a fault that the job cannot notice when it persists.
	Blind string
}

// Run holds each remote to the promise: a fault that happens once is recovered
// from, and one that persists is a remote error that names host and cause, and
// that leaves nothing behind to mislead the next run.
func Run(t *testing.T, remotes ...Remote) {
	// A stall costs waiting and no work, so those cases overlap. They come last,
	// when the others no longer compete for the processor.
	var stalls []func()
	for _, remote := range remotes {
		clean := startProxy(t, remote.Upstream)
		if err := remote.Prepare(t, clean.host, transport.Retry{})(); err != nil || len(clean.requests()) == 0 {
			t.Fatalf("%s, with no fault: %d requests, %v", remote.Name, len(clean.requests()), err)
		}
		for i, request := range clean.requests() {
			for _, f := range faults {
				for _, persists := range []bool{false, true} {
					if persists && f.name == remote.Blind {
						continue
					}
					name := fmt.Sprintf("%s/request %d/%s/persists=%t", remote.Name, i+1, f.name, persists)
					run := func() { t.Run(name, func(t *testing.T) { try(t, remote, request, plan{f, i + 1, persists}) }) }
					if f.stalls {
						stalls = append(stalls, run)
					} else {
						run()
					}
				}
			}
		}
	}
	var running sync.WaitGroup
	slots := make(chan struct{}, 48)
	for _, run := range stalls {
		slots <- struct{}{}
		running.Go(func() { run(); <-slots })
	}
	running.Wait()
}

// plan strikes request number at and, if it persists, all later ones.
type plan struct {
	fault
	at       int
	persists bool
}

func try(t *testing.T, remote Remote, request string, p plan) {
	proxy := startProxy(t, remote.Upstream)
	proxy.follow(p)
	retry := transport.Retry{Attempts: 3, Backoff: 1}
	if p.stalls {
		retry.Stall = 500 * time.Millisecond
	}
	job := remote.Prepare(t, proxy.host, retry)
	switch err := job(); {
	case err != nil && !p.persists:
		t.Errorf("%s: did not recover: %v", request, err)
	case err == nil && p.persists && !p.inBody:
		t.Errorf("%s: the fault went unnoticed", request)
	case err != nil && !report.IsRemote(err):
		t.Errorf("%s: the remote is not blamed: %v", request, err)
	case err != nil && (!strings.Contains(err.Error(), proxy.host) || !regexp.MustCompile(p.cause).MatchString(err.Error())):
		t.Errorf("%s: the error lacks the host or the cause: %v", request, err)
	case err != nil:
		t.Log(err)
	}
	proxy.follow(plan{})
	if err := job(); err != nil {
		t.Errorf("%s: the next run, with no fault: %v", request, err)
	}
}

type proxy struct {
	host string

	mu   sync.Mutex
	plan plan
	seen []string
}

func startProxy(t *testing.T, upstream string) *proxy {
	p, quiet := &proxy{}, log.New(io.Discard, "", 0)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: upstream})
	forward.ErrorLog = quiet
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f, due := p.note(r)
		if !due {
			forward.ServeHTTP(w, r)
			return
		}
		f.strike(w, r, func() *httptest.ResponseRecorder {
			genuine := httptest.NewRecorder()
			forward.ServeHTTP(genuine, r)
			return genuine
		})
	}))
	server.Config.ErrorLog = quiet
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.host = server.Listener.Addr().String()
	return p
}

func (p *proxy) note(r *http.Request) (f fault, due bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen = append(p.seen, r.Method+" "+r.URL.Path)
	return p.plan.fault, len(p.seen) == p.plan.at || p.plan.persists && len(p.seen) > p.plan.at
}

func (p *proxy) follow(next plan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan = next
}

func (p *proxy) requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen
}
