package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// fewAttempts is for failures that are slow to show or seldom pass.
	fewAttempts = 3
	// redialWait keeps the verdict on a dead host under a second.
	redialWait    = 300 * time.Millisecond
	maxBackoff    = 8 * time.Second
	maxRetryAfter = 2 * time.Minute
)

// Retry says how long to keep trying. A zero field takes its default.
type Retry struct {
	// Attempts is the most times that one request is sent. The default is 6.
	// Refusals with the status 429 count only while the host makes no progress.
	Attempts int
	// Backoff is the first pause, 250 ms by default. Each further one is twice as long.
	Backoff time.Duration
	// Stall is how long a transfer may make no progress. The default is 30 s.
	Stall time.Duration
}

func (r Retry) withDefaults() Retry {
	return Retry{
		Attempts: cmp.Or(r.Attempts, 6),
		Backoff:  cmp.Or(r.Backoff, 250*time.Millisecond),
		Stall:    cmp.Or(r.Stall, 30*time.Second),
	}
}

// StallLimit is Stall, or its default.
func (r Retry) StallLimit() time.Duration { return r.withDefaults().Stall }

// Again is for the failures that a transport cannot repeat, such as a body that
// breaks off while the caller reads it. After that many failed attempts, it
// pauses and reports whether another is due.
func (r Retry) Again(ctx context.Context, failed int) bool {
	r = r.withDefaults()
	return failed < min(r.Attempts, fewAttempts) && sleep(ctx, r.backoff(failed)) == nil
}

// backoff is jittered, so that workers that failed together do not return together.
func (r Retry) backoff(failed int) time.Duration {
	full := min(r.Backoff<<min(failed-1, 16), maxBackoff)
	return full - rand.N(full/2+1)
}

type retrier struct {
	policy Retry
	next   http.RoundTripper
	// kind is that of Options, and may be nil.
	kind      func(*http.Request) string
	throttles throttles
}

func (t *retrier) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	replayable := req.Body == nil || req.Body == http.NoBody || req.GetBody != nil
	for failed := 1; ; {
		resp, again, err := t.send(req)
		throttled := err == nil && resp.StatusCode == http.StatusTooManyRequests
		if !throttled {
			again = failed < attemptsFor(resp, err, t.policy.Attempts)
		}
		if !again || !replayable || ctx.Err() != nil {
			return resp, err
		}
		if resp != nil {
			Drain(resp)
		}
		if !throttled {
			if err := t.pause(ctx, failed, resp, err); err != nil {
				return nil, err
			}
			failed++
		}
		if req.GetBody != nil {
			req = req.Clone(ctx)
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// send makes one attempt, at the host's pace. For the status 429, again says whether another is due.
func (t *retrier) send(req *http.Request) (resp *http.Response, again bool, err error) {
	kind := req.Method
	if t.kind != nil {
		kind = t.kind(req)
	}
	lane := t.throttles.of(strings.ToLower(req.URL.Host), kind, t.policy)
	sent, err := lane.wait(req.Context())
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // as a RoundTripper must
		}
		return nil, false, fmt.Errorf("%w while waiting to try again after status 429", err)
	}
	if resp, err = t.next.RoundTrip(req); err != nil {
		return nil, false, err
	}
	markThrottled(resp)
	switch status := resp.StatusCode; {
	case status == http.StatusTooManyRequests:
		asked, err := retryAfter(req.Context(), resp)
		if err != nil {
			Drain(resp)
			return nil, false, err
		}
		again = lane.refused(sent, asked)
	case status < http.StatusBadRequest, status == http.StatusNotFound:
		lane.succeeded(sent)
	}
	return resp, again, nil
}

// pause waits after that many failed attempts, of which the last gave resp or cause.
func (t *retrier) pause(ctx context.Context, failed int, resp *http.Response, cause error) error {
	wait := t.policy.backoff(failed)
	if IsUnreachable(cause) {
		wait = min(wait, redialWait)
	}
	if resp != nil {
		asked, err := retryAfter(ctx, resp)
		if err != nil {
			return err
		}
		wait += asked
	}
	if err := sleep(ctx, wait); err != nil {
		return fmt.Errorf("%w while waiting to try again after %s", err, outcome(resp))
	}
	return nil
}

func outcome(resp *http.Response) string {
	if resp == nil {
		return "a failed connection"
	}
	return "status " + strconv.Itoa(resp.StatusCode)
}

// attemptsFor returns how many attempts an outcome deserves, out of all.
func attemptsFor(resp *http.Response, err error, all int) int {
	if err == nil {
		if isTransient(resp.StatusCode) {
			return all
		}
		return 1
	}
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case IsUntrusted(err), IsNotTLS(err):
		return 1
	case IsUnreachable(err), isNet && netErr.Timeout():
		return min(fewAttempts, all)
	case isCut(err):
		return all
	}
	return 1
}

func isTransient(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	// What nginx and Cloudflare answer when the server behind them falters.
	return status == 499 || (status >= 520 && status <= 524)
}

func isCut(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // a TLS alert, such as for a missing client certificate
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) {
		return true
	}
	// net/http does not export these errors.
	for _, text := range []string{"http2: ", "stream error", "server closed idle connection", "connection broken"} {
		if strings.Contains(err.Error(), text) {
			return true
		}
	}
	return false
}

// retryAfter returns the pause that the server asks for, or an error when it
// is longer than the run can wait.
func retryAfter(ctx context.Context, resp *http.Response) (time.Duration, error) {
	var wait time.Duration
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(value); err == nil {
		// The date is on the server's clock, which may be far from ours.
		now, err := http.ParseTime(resp.Header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		wait = max(date.Sub(now), 0)
	}
	tooLong := func(limit string) error {
		return fmt.Errorf("the server answered with %s and asks to wait %s (Retry-After), longer than %s",
			outcome(resp), wait.Round(time.Second), limit)
	}
	if wait > maxRetryAfter {
		return 0, tooLong("the limit of " + maxRetryAfter.String())
	}
	if deadline, ok := ctx.Deadline(); ok && wait > 0 && wait > time.Until(deadline) {
		return 0, tooLong("the timeout leaves")
	}
	return wait, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
