package transport

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fluxpack/fluxpack/internal/memo"
)

// throttles holds a throttle for each host and kind of request. The zero value is ready for use.
type throttles struct {
	lanes    memo.Map[[2]string, *throttle]
	progress memo.Map[string, *atomic.Uint64]
}

func (t *throttles) of(host, kind string, policy Retry) *throttle {
	lane, _ := t.lanes.Get([2]string{host, kind}, func() (*throttle, error) {
		progress, _ := t.progress.Get(host, func() (*atomic.Uint64, error) { return new(atomic.Uint64), nil })
		return &throttle{policy: policy, progress: progress, queue: make(chan struct{}, 1), rate: rate{unit: policy.Backoff}}, nil
	})
	return lane
}

// throttle spaces the requests of one kind to one host, for all who send them, once the host has refused one as too many.
type throttle struct {
	policy Retry
	// progress counts the host's successes of every kind.
	progress *atomic.Uint64
	// queue is held by the request that goes next. The others wait for it in order.
	queue chan struct{}

	mu           sync.Mutex
	rate         rate
	sent, resume time.Time
	// round counts the refusals that were acted on. The requests that are under way at such a refusal
	// were sent at the old rate, so that their own refusals say little and use up nobody's attempts.
	round int
	// served says that a request has ever succeeded here.
	served bool
	// barren counts the rounds since a success here, and stuck those since one anywhere on the host.
	barren, stuck int
	seenProgress  uint64
	// spent says that the host has refused for too long. Each request then gets one attempt, until one succeeds.
	spent bool
}

// ticket is the state of a throttle when it let a request go.
type ticket struct {
	round int
	gap   time.Duration
}

// wait returns when a request may be sent.
func (t *throttle) wait(ctx context.Context) (ticket, error) {
	if now, delay := t.admit(false); delay <= 0 {
		return now, nil
	}
	select {
	case t.queue <- struct{}{}:
		defer func() { <-t.queue }()
	case <-ctx.Done():
		return ticket{}, ctx.Err()
	}
	for {
		now, delay := t.admit(true)
		if delay <= 0 {
			return now, nil
		}
		if err := sleep(ctx, delay); err != nil {
			return ticket{}, err
		}
	}
}

// admit counts a request as sent, or else returns a positive delay. Only the first in the queue may pass those that wait.
func (t *throttle) admit(first bool) (ticket, time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delay := time.Until(t.resume)
	if !t.spent {
		delay = max(delay, t.rate.gap-time.Since(t.sent))
	}
	if !first && len(t.queue) > 0 {
		delay = max(delay, 1)
	}
	if delay <= 0 {
		t.sent = time.Now()
	}
	return ticket{t.round, t.rate.gap}, delay
}

func (t *throttle) succeeded(sent ticket) {
	t.progress.Add(1)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.served, t.spent, t.barren = true, false, 0
	t.rate.succeeded(sent.gap, sent.round == t.round)
}

// refused slows the requests down, holds all of them for the time that the host has
// asked for, and reports whether the refused one deserves another attempt.
func (t *throttle) refused(sent ticket, asked time.Duration) (again bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if progress := t.progress.Load(); progress != t.seenProgress {
		t.seenProgress, t.stuck, t.spent = progress, 0, false
	}
	pause := asked
	current := sent.round == t.round && !t.spent
	t.rate.refused(current)
	if current {
		t.round, t.barren, t.stuck = t.round+1, t.barren+1, t.stuck+1
		t.spent = t.stuck >= t.patience(asked)
		if t.barren > 1 && !t.spent {
			pause = max(pause, t.policy.backoff(t.barren-1))
		}
	}
	if until := time.Now().Add(pause); until.After(t.resume) {
		t.resume = until
	}
	return !t.spent
}

// patience is how many rounds may pass without progress. A host that has served
// such requests, and does not say how long to wait, may have a quota per minute.
func (t *throttle) patience(asked time.Duration) int {
	if t.served && asked == 0 {
		return 1 + 4*(t.policy.Attempts-1)
	}
	return t.policy.Attempts
}

var throttlingCodeRE = regexp.MustCompile(`"(code|__type)"\s*:\s*"[^"]*(TOOMANYREQUESTS|ThrottlingException)"`)

// markThrottled gives the status 429 to an answer that says the same by its error code, as Amazon's
// may. No caller can then take it for a denial, or for a request that the server does not understand.
func markThrottled(resp *http.Response) {
	switch resp.StatusCode {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusServiceUnavailable:
	default:
		return
	}
	start, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10)) // the caller meets a failure when it reads on
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	if throttlingCodeRE.Match(start) || strings.HasPrefix(resp.Header.Get("X-Amzn-Errortype"), "ThrottlingException") {
		resp.StatusCode, resp.Status = http.StatusTooManyRequests, "429 Too Many Requests"
	}
}
