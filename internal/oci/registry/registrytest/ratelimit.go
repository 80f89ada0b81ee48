package registrytest

import (
	"net/http"
	"strings"
	"sync"
	"time"
)

// Limiter reports whether a request that arrives now is within a rate. It is safe for concurrent use.
type Limiter func() bool

// TokenBucket allows perSecond requests a second, and burst at once after a pause.
func TokenBucket(perSecond float64, burst int) Limiter {
	var mu sync.Mutex
	tokens, last := float64(burst), time.Now()
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		now := time.Now()
		tokens, last = min(float64(burst), tokens+now.Sub(last).Seconds()*perSecond), now
		if tokens < 1 {
			return false
		}
		tokens--
		return true
	}
}

// FixedWindow allows n requests in each span of the clock.
func FixedWindow(n int, span time.Duration) Limiter {
	var (
		mu     sync.Mutex
		window time.Time
		used   int
	)
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		if start := time.Now().Truncate(span); !start.Equal(window) {
			window, used = start, 0
		}
		used++
		return used <= n
	}
}

// RateLimit is a Hook that answers 429, in ECR's words, to the requests that allow refuses. An
// empty retryAfter leaves that header out. When confines the limit to one kind of request.
func RateLimit(allow Limiter, retryAfter string) Hook {
	return func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if allow() {
			next.ServeHTTP(w, req)
			return
		}
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		Refuse(w, http.StatusTooManyRequests, "TOOMANYREQUESTS", "Rate exceeded")
	}
}

// IsManifestWrite matches the requests that ECR counts as PutImage, of which it allows 10 a second.
func IsManifestWrite(req *http.Request) bool {
	return req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/manifests/")
}
