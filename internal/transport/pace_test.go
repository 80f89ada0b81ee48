package transport

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowLine gives 1 KiB every 10 seconds, for a day.
type slowLine struct{ reads int }

func (r *slowLine) Read(p []byte) (int, error) {
	if r.reads++; r.reads > 8640 {
		return 0, io.EOF
	}
	time.Sleep(10 * time.Second)
	return min(len(p), 1<<10), nil
}

func TestTrickleEndsAndASlowLineDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := func(body io.Reader) error {
			rt := &watchdog{limit: 30 * time.Second, next: roundTripFunc(func(*http.Request) (*http.Response, error) {
				return &http.Response{Body: io.NopCloser(body)}, nil
			})}
			_, _, err := exchange(t.Context(), rt, "http://localhost/", nil)
			return err
		}
		if err := read(&trickle{t.Context(), 1 << 20}); err == nil || !strings.Contains(err.Error(), "all but stalled: 15 bytes in 5m") {
			t.Errorf("a trickle: %v", err)
		}
		if err := read(&slowLine{}); err != nil {
			t.Errorf("a slow line: %v", err)
		}
	})
}
