package transport

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var fast = Retry{Backoff: time.Microsecond}

// serve starts a server whose handler is told the number of each request, from 1.
func serve(t *testing.T, handle func(n int32, w http.ResponseWriter, r *http.Request)) (string, *atomic.Int32) {
	t.Helper()
	count := new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(count.Add(1), w, r) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL, count
}

func exchange(ctx context.Context, rt http.RoundTripper, url string, body io.Reader) (status int, text string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, url, body)
	if err != nil {
		return 0, "", err
	}
	resp, err := rt.RoundTrip(req)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}

func mustNew(t *testing.T, opts Options) http.RoundTripper {
	t.Helper()
	rt, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return rt
}

func TestStatusesThatAreRetried(t *testing.T) {
	for status, want := range map[int]int32{408: 6, 429: 6, 500: 6, 502: 6, 503: 6, 504: 6, 522: 6, 200: 1, 401: 1, 404: 1, 501: 1} {
		url, count := serve(t, func(_ int32, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		got, _, err := exchange(t.Context(), mustNew(t, Options{Retry: fast}), url, nil)
		if err != nil || got != status || count.Load() != want {
			t.Errorf("status %d: got %d, %v after %d requests, want %d requests", status, got, err, count.Load(), want)
		}
	}
}

func TestBodyIsReplayed(t *testing.T) {
	url, _ := serve(t, func(n int32, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch n {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		default:
			_, _ = w.Write(body)
		}
	})
	_, text, err := exchange(t.Context(), mustNew(t, Options{Retry: fast}), url, strings.NewReader("payload"))
	if err != nil || text != "payload" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestBodyWithoutGetBodyIsSentOnce(t *testing.T) {
	url, count := serve(t, func(_ int32, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	status, _, err := exchange(t.Context(), mustNew(t, Options{Retry: fast}), url, io.MultiReader(strings.NewReader("payload")))
	if err != nil || status != http.StatusBadGateway || count.Load() != 1 {
		t.Errorf("got %d, %v after %d requests", status, err, count.Load())
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// The tests under synctest run on a simulated clock, so their durations are exact.

func TestRetryAfter(t *testing.T) {
	tests := map[string]struct {
		header  http.Header
		timeout time.Duration
		wait    time.Duration
		err     string
	}{
		"seconds": {header: http.Header{"Retry-After": {"7"}}, wait: 7 * time.Second},
		"date":    {header: http.Header{"Retry-After": {"Sat, 01 Jan 2000 00:00:09 GMT"}}, wait: 9 * time.Second},
		"date, other clock": {
			header: http.Header{"Retry-After": {"Mon, 01 Jan 2024 00:00:05 GMT"}, "Date": {"Mon, 01 Jan 2024 00:00:00 GMT"}}, wait: 5 * time.Second,
		},
		"nonsense":        {header: http.Header{"Retry-After": {"soon"}}},
		"beyond the cap":  {header: http.Header{"Retry-After": {"3600"}}, err: "wait 1h0m0s (Retry-After), longer than the limit"},
		"overflowing":     {header: http.Header{"Retry-After": {"99999999999999999999"}}, err: "longer than the limit"},
		"beyond deadline": {header: http.Header{"Retry-After": {"60"}}, timeout: 10 * time.Second, err: "longer than the timeout"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				status := http.StatusTooManyRequests
				rt := &retrier{policy: fast.withDefaults(), next: roundTripFunc(func(*http.Request) (*http.Response, error) {
					resp := &http.Response{StatusCode: status, Header: tt.header, Body: http.NoBody}
					status = http.StatusOK
					return resp, nil
				})}
				ctx := t.Context()
				if tt.timeout > 0 {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, tt.timeout)
					defer cancel()
				}
				start := time.Now()
				_, _, err := exchange(ctx, rt, "http://localhost/", nil)
				if (err != nil) != (tt.err != "") || (err != nil && !strings.Contains(err.Error(), tt.err)) {
					t.Errorf("got error %v, want %q", err, tt.err)
				}
				if waited := time.Since(start).Truncate(time.Second); waited != tt.wait {
					t.Errorf("waited %s, want %s", waited, tt.wait)
				}
			})
		})
	}
}

func TestDeadHostIsGivenUpWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		rt := mustNew(t, Options{Dial: func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", IsNotFound: true}}
		}})
		start := time.Now()
		_, _, err := exchange(t.Context(), rt, "http://localhost/", nil)
		if !IsUnreachable(err) || dials.Load() != fewAttempts || time.Since(start) > time.Second {
			t.Errorf("got %v after %d dials and %s", err, dials.Load(), time.Since(start))
		}
	})
}

func TestCancellationEndsThePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		rt := &retrier{policy: Retry{}.withDefaults(), next: roundTripFunc(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"100"}}, Body: http.NoBody}, nil
		})}
		start := time.Now()
		if _, _, err := exchange(ctx, rt, "http://localhost/", nil); !errors.Is(err, context.Canceled) || time.Since(start) != time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}
