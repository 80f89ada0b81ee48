package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// stallError is a net.Error that counts as a timeout.
type stallError struct{ limit time.Duration }

func (e stallError) Error() string {
	return fmt.Sprintf("the connection stalled: no progress for %s", e.limit)
}
func (stallError) Timeout() bool   { return true }
func (stallError) Temporary() bool { return true }

// watchdog ends an exchange that stops moving. Unlike a deadline, it lets a
// large transfer over a slow line take as long as it needs.
type watchdog struct {
	limit time.Duration
	next  http.RoundTripper
}

func (w *watchdog) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	stalled := func() { cancel(stallError{w.limit}) }

	// The upload has a timer of its own: net/http may still read the request's
	// body after the response has come, and that must not cancel anything.
	answered := make(chan struct{})
	sending := time.AfterFunc(w.limit, func() {
		select {
		case <-answered:
		default:
			stalled()
		}
	})
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = &upload{ReadCloser: req.Body, timer: sending, limit: w.limit}
	}
	resp, err := w.next.RoundTrip(req)
	close(answered)
	sending.Stop()
	if err != nil {
		err = blameStall(ctx, err)
		cancel(nil)
		return nil, err
	}

	receiving := time.AfterFunc(w.limit, stalled)
	receiving.Stop()
	resp.Body = &download{body: resp.Body, ctx: ctx, cancel: cancel, timer: receiving, pace: Pace{Stall: w.limit}}
	return resp, nil
}

// blameStall keeps a stall from being taken for the user's cancellation.
func blameStall(ctx context.Context, err error) error {
	if stall, ok := errors.AsType[stallError](context.Cause(ctx)); ok {
		return stall
	}
	return err
}

type upload struct {
	io.ReadCloser
	timer *time.Timer
	limit time.Duration
}

func (u *upload) Read(p []byte) (int, error) {
	u.timer.Reset(u.limit)
	return u.ReadCloser.Read(p)
}

// download counts only the time spent inside Read: a slow reader is not a stalled server.
type download struct {
	body   io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	pace   Pace
}

func (d *download) Read(p []byte) (int, error) {
	start := time.Now()
	d.timer.Reset(d.pace.Stall)
	n, err := d.body.Read(p)
	d.timer.Stop()
	if err == nil {
		return n, d.pace.Note(start, n)
	}
	if !errors.Is(err, io.EOF) {
		err = blameStall(d.ctx, err)
	}
	return n, err
}

func (d *download) Close() error {
	defer d.cancel(nil)
	return d.body.Close()
}
