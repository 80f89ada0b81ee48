package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestStallsEnd(t *testing.T) {
	tests := map[string]struct {
		upload int
		begin  func(http.ResponseWriter)
	}{
		"header": {begin: func(http.ResponseWriter) {}},
		"upload": {upload: 32 << 20, begin: func(http.ResponseWriter) {}},
		"body": {begin: func(w http.ResponseWriter) {
			_, _ = io.WriteString(w, "start")
			_ = http.NewResponseController(w).Flush()
		}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			url, _ := serve(t, func(_ int32, w http.ResponseWriter, _ *http.Request) {
				tt.begin(w)
				<-t.Context().Done()
			})
			rt := mustNew(t, Options{Retry: Retry{Backoff: time.Microsecond, Stall: 50 * time.Millisecond}})
			_, _, err := exchange(t.Context(), rt, url, bytes.NewReader(make([]byte, tt.upload)))
			if _, ok := errors.AsType[stallError](err); !ok || errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want a stall that is no cancellation", err)
			}
		})
	}
}

// trickle gives one byte every 20 seconds until its context ends.
type trickle struct {
	ctx  context.Context
	left int
}

func (r *trickle) Read([]byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	r.left--
	return 1, sleep(r.ctx, 20*time.Second)
}

func TestSlowTransfersAndSlowReadersAreNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := &watchdog{limit: 30 * time.Second, next: roundTripFunc(func(r *http.Request) (*http.Response, error) {
			if _, err := io.Copy(io.Discard, r.Body); err != nil {
				return nil, err
			}
			return &http.Response{Body: io.NopCloser(&trickle{r.Context(), 10})}, r.Context().Err()
		})}
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPut, "http://localhost/", &trickle{t.Context(), 10})
		if err != nil {
			t.Fatal(err)
		}
		resp, err := rt.RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = resp.Body.Close() }()
		time.Sleep(time.Hour)
		if n, err := io.Copy(io.Discard, resp.Body); n != 10 || err != nil {
			t.Errorf("read %d bytes, %v", n, err)
		}
	})
}
