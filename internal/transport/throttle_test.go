package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

// limitedHost is a host in simulated time that limits PUT and takes any other request.
type limitedHost struct {
	allow      registrytest.Limiter
	retryAfter string
	// Each way takes latency, and up to jitter more.
	latency, jitter time.Duration

	mu sync.Mutex
	// refused counts the answers 429, and early the requests that were sent in spite of a Retry-After.
	refused, early int
	quietFrom      time.Time
}

func (h *limitedHost) RoundTrip(req *http.Request) (*http.Response, error) {
	resp := &http.Response{StatusCode: http.StatusCreated, Header: http.Header{}, Body: http.NoBody}
	h.mu.Lock()
	if since := time.Since(h.quietFrom); req.Method == http.MethodPut && since > 0 && since < time.Second {
		h.early++
	}
	h.mu.Unlock()
	time.Sleep(h.latency + rand.N(h.jitter+1))
	allowed := req.Method != http.MethodPut || h.allow()
	time.Sleep(h.latency + rand.N(h.jitter+1))
	if allowed {
		return resp, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refused++
	resp.StatusCode = http.StatusTooManyRequests
	if h.retryAfter != "" {
		resp.Header.Set("Retry-After", h.retryAfter)
		h.quietFrom = time.Now()
	}
	return resp, nil
}

func (h *limitedHost) client() http.RoundTripper {
	return &retrier{policy: Retry{}.withDefaults(), next: h}
}

// flood sends n requests from 32 workers, and returns how long that took and how many failed.
func flood(ctx context.Context, rt http.RoundTripper, method string, n int) (took time.Duration, failed int) {
	var (
		workers     sync.WaitGroup
		taken, lost atomic.Int32
	)
	start := time.Now()
	for range 32 {
		workers.Go(func() {
			for int(taken.Add(1)) <= n {
				req, _ := http.NewRequestWithContext(ctx, method, "http://localhost/", nil)
				resp, err := rt.RoundTrip(req)
				if err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusCreated {
					lost.Add(1)
				}
			}
		})
	}
	workers.Wait()
	return time.Since(start), int(lost.Load())
}

func tenASecond() map[string]func() registrytest.Limiter {
	limiters := map[string]func() registrytest.Limiter{
		"window": func() registrytest.Limiter { return registrytest.FixedWindow(10, time.Second) },
	}
	for _, burst := range []int{1, 2, 5, 10, 100} {
		limiters[fmt.Sprint("burst ", burst)] = func() registrytest.Limiter { return registrytest.TokenBucket(10, burst) }
	}
	return limiters
}

// 300 signed apps take 1,200 writes of manifests, in steps of which each ends before the next begins.
func TestPaceIsCloseToTheLimit(t *testing.T) {
	for name, limiter := range tenASecond() {
		for _, retryAfter := range []string{"", "1"} {
			for _, latency := range []time.Duration{time.Millisecond, 15 * time.Millisecond, 200 * time.Millisecond} {
				t.Run(fmt.Sprintf("%s/Retry-After=%s/%s", name, retryAfter, latency), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						time.Sleep(rand.N(time.Second))
						host := &limitedHost{allow: limiter(), retryAfter: retryAfter, latency: latency, jitter: 5 * time.Millisecond}
						rt, start := host.client(), time.Now()
						for _, writes := range []int{300, 600, 300} {
							if _, failed := flood(t.Context(), rt, http.MethodPut, writes); failed > 0 {
								t.Fatalf("%d writes failed", failed)
							}
						}
						ratio := time.Since(start).Seconds() / 120
						t.Logf("%.2f times the least time, %d refusals", ratio, host.refused)
						if ratio > 1.3 || host.refused > 600 || host.early > 0 {
							t.Errorf("too slow or too rude; %d requests ignored Retry-After", host.early)
						}
					})
				})
			}
		}
	}
}

func TestOtherLimitsAreMet(t *testing.T) {
	tests := map[string]struct {
		limiter func() registrytest.Limiter
		writes  int
		most    time.Duration
	}{
		"100 a second":        {func() registrytest.Limiter { return registrytest.TokenBucket(100, 10) }, 10000, 130 * time.Second},
		"one a second":        {func() registrytest.Limiter { return registrytest.TokenBucket(1, 2) }, 100, 130 * time.Second},
		"one in five seconds": {func() registrytest.Limiter { return registrytest.TokenBucket(0.2, 2) }, 40, 260 * time.Second},
		"a quota per minute":  {func() registrytest.Limiter { return registrytest.FixedWindow(300, time.Minute) }, 1200, 312 * time.Second},
		"a tenth at any rate": {func() registrytest.Limiter { return func() bool { return rand.N(10) > 0 } }, 1200, 200 * time.Second},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				host := &limitedHost{allow: tt.limiter(), latency: 15 * time.Millisecond, jitter: 5 * time.Millisecond}
				took, failed := flood(t.Context(), host.client(), http.MethodPut, tt.writes)
				t.Logf("%s, %d refusals", took.Round(time.Second), host.refused)
				if failed > 0 || took > tt.most {
					t.Errorf("%d failed, and the most allowed is %s", failed, tt.most)
				}
			})
		})
	}
}

func TestPaceEndsWithTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &limitedHost{allow: registrytest.TokenBucket(10, 2), latency: 15 * time.Millisecond}
		rt := host.client()
		flood(t.Context(), rt, http.MethodPut, 300)
		host.allow = func() bool { return true }
		if took, _ := flood(t.Context(), rt, http.MethodPut, 3000); took > 150*time.Second {
			t.Errorf("3,000 writes took %s, where the old limit allowed them in 300 s", took)
		}
	})
}

func TestThrottledKindSlowsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := (&limitedHost{allow: registrytest.TokenBucket(10, 2), retryAfter: "1", latency: 15 * time.Millisecond}).client()
		var writing sync.WaitGroup
		writing.Go(func() { flood(t.Context(), rt, http.MethodPut, 100) })
		time.Sleep(100 * time.Millisecond)
		if took, failed := flood(t.Context(), rt, http.MethodGet, 3200); took != 3*time.Second || failed > 0 {
			t.Errorf("100 round trips of 30 ms took %s, and %d reads failed", took, failed)
		}
		writing.Wait()
	})
}

func TestHostThatOnlyRefusesIsGivenUp(t *testing.T) {
	for retryAfter, most := range map[string]time.Duration{"": 10 * time.Second, "1": 10 * time.Second, "30": 181 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			host := &limitedHost{allow: func() bool { return false }, retryAfter: retryAfter, latency: 15 * time.Millisecond}
			took, failed := flood(t.Context(), host.client(), http.MethodPut, 32)
			if failed != 32 || took > most || host.refused > 3*32 || host.early > 0 {
				t.Errorf("Retry-After %q: %d failed after %s and %d requests, %d early", retryAfter, failed, took, host.refused, host.early)
			}
		})
	}
}

func TestAttemptsLastWhileTheHostMakesProgress(t *testing.T) {
	for reads, wantFailed := range map[int]int{600: 0, 60: 1} {
		synctest.Test(t, func(t *testing.T) {
			opens := time.Now().Add(5 * time.Minute)
			rt := (&limitedHost{allow: func() bool { return time.Now().After(opens) }}).client()
			var reading sync.WaitGroup
			reading.Go(func() {
				for range reads {
					flood(t.Context(), rt, http.MethodGet, 1)
					time.Sleep(time.Second)
				}
			})
			if took, failed := flood(t.Context(), rt, http.MethodPut, 1); failed != wantFailed || took < time.Minute {
				t.Errorf("beside %d s of reads, %d writes failed after %s", reads, failed, took)
			}
			reading.Wait()
		})
	}
}

func TestCancellationEndsTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := (&limitedHost{allow: func() bool { return false }, retryAfter: "100"}).client()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if took, failed := flood(ctx, rt, http.MethodPut, 32); took != time.Second || failed != 32 {
			t.Errorf("%d failed after %s", failed, took)
		}
		_, _, err := exchange(ctx, rt, "http://localhost/", nil)
		if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "429") {
			t.Errorf("got %v", err)
		}
	})
}

func TestThrottlingByErrorCode(t *testing.T) {
	tests := []struct {
		status    int
		body      string
		throttled bool
	}{
		{400, `{"__type":"ThrottlingException","message":"Rate exceeded"}`, true},
		{403, `{"errors":[{"code":"TOOMANYREQUESTS","message":"Rate exceeded"}]}`, true},
		{400, `{"errors":[{"code":"TAG_INVALID","message":"no tag TOOMANYREQUESTS"}]}` + strings.Repeat(" ", 2000), false},
		{200, `{"code":"TOOMANYREQUESTS"}`, false},
	}
	for _, tt := range tests {
		url, count := serve(t, func(_ int32, w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(tt.status)
			_, _ = io.WriteString(w, tt.body)
		})
		wantStatus, wantCount := tt.status, int32(1)
		if tt.throttled {
			wantStatus, wantCount = http.StatusTooManyRequests, 6
		}
		status, body, err := exchange(t.Context(), mustNew(t, Options{Retry: fast}), url, nil)
		if err != nil || status != wantStatus || body != tt.body || count.Load() != wantCount {
			t.Errorf("%.70s: got %d, %v after %d requests", tt.body, status, err, count.Load())
		}
	}
}
