package source_test

import (
	"bytes"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/source"
)

func TestSSHCuts(t *testing.T) {
	for _, stage := range []string{"HEAD", "shallow ", "PACK"} {
		for _, cuts := range []int32{1, 100} {
			t.Run(fmt.Sprint(stage, cuts), func(t *testing.T) {
				var done atomic.Int32
				s := newSSHSite(t, func(w io.Writer) io.Writer {
					return writerFunc(func(p []byte) (int, error) {
						// The list of references names the capability "shallow" too.
						at := bytes.Index(p, []byte(stage))
						if at < 0 || stage != "HEAD" && bytes.Contains(p, []byte("HEAD")) || done.Add(1) > cuts {
							return w.Write(p)
						}
						_, _ = w.Write(p[:at+2])
						return len(p), w.(io.Closer).Close()
					})
				})
				if cuts == 1 {
					wantFiles(t, open(t, s.git, keyFromEnv), version("1"))
				} else {
					fail(t, s.git, keyFromEnv).blamesRemote(s.address)
				}
				if done.Load() == 0 {
					t.Error("nothing was cut")
				}
			})
		}
	}
}

func TestSSHTrickleEnds(t *testing.T) {
	s := newSSHSite(t, func(w io.Writer) io.Writer {
		return writerFunc(func([]byte) (int, error) {
			_, err := io.WriteString(w, "fff0") // the length of a line that never ends
			for ; err == nil && t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				_, err = io.WriteString(w, "a")
			}
			return 0, io.ErrClosedPipe
		})
	})
	opts := options(t)
	opts.Retry.Attempts, opts.Retry.Stall = 1, 150*time.Millisecond
	_, err := source.Open(t.Context(), parse(t, s.git, keyFromEnv), opts)
	failure{t, err}.blamesRemote("stalled", s.address)
}
