package output

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fluxpack/fluxpack/internal/testutil/ctxtest"
)

type writer func(ctx context.Context, dir string, artifacts []Named) error

var writers = map[string]writer{
	"WriteDirs":   WriteDirs,
	"WriteLayout": WriteLayout,
	"Extract": func(ctx context.Context, dir string, artifacts []Named) error {
		return Extract(ctx, dir, artifacts[0].Files)
	},
}

// The last look at the context comes after the last rename, so this undoes every step.
func TestCancellingAtAnyPointChangesNothing(t *testing.T) {
	old := []Named{named(t, "shop", disk{"d/old": "1"})}
	next := []Named{named(t, "shop", disk{"d/new": "2", "e/f": "3"}), named(t, "api", disk{"g": "4"})}
	for name, write := range writers {
		for _, existing := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/existing=%v", name, existing), func(t *testing.T) {
				top := t.TempDir()
				dir := filepath.Join(top, "new", "out")
				if existing {
					must(t, write(t.Context(), dir, old))
				}
				before := snapshot(t, top)
				for looks := 0; ; looks++ {
					err := write(&ctxtest.Countdown{Context: t.Context(), Left: looks}, dir, next)
					if err == nil && looks > 3 {
						return
					}
					if !errors.Is(err, context.Canceled) {
						t.Fatalf("cancelled at look %d: %v", looks, err)
					}
					wantDisk(t, top, before)
				}
			})
		}
	}
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteDirs(t.Context(), dir, []Named{named(t, "shop", disk{"a": "1"})}))
	before, tooLong := snapshot(t, dir), strings.Repeat("x", 300)
	err := WriteDirs(t.Context(), dir, []Named{named(t, "shop", disk{"a": "2"}), named(t, "api", disk{tooLong: ""})})
	if err == nil || !strings.Contains(err.Error(), "writing to "+dir+": "+tooLong) {
		t.Errorf("got %v, want an error that names the file", err)
	}
	wantDisk(t, dir, before)
}

func TestConcurrentRunsLoseNothing(t *testing.T) {
	var artifacts []Named
	for i := range 8 {
		name := fmt.Sprint("app-", i)
		artifacts = append(artifacts, named(t, name, disk{name: name}))
	}
	for name, write := range writers {
		t.Run(name, func(t *testing.T) {
			inTurn, atOnce := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "out")
			var wg sync.WaitGroup
			for _, a := range artifacts {
				wg.Go(func() {
					if err := write(t.Context(), atOnce, []Named{a}); err != nil {
						t.Error(err)
					}
				})
			}
			wg.Wait()
			for _, a := range artifacts {
				must(t, write(t.Context(), inTurn, []Named{a}))
			}
			wantDisk(t, atOnce, snapshot(t, inTurn))
		})
	}
}

func TestWaitingForTheLockCanBeCancelled(t *testing.T) {
	dir := t.TempDir()
	lock, err := lockDir(t.Context(), dir)
	must(t, err)
	defer lock.release(false)
	ctx, cancel := context.WithTimeout(t.Context(), 2*lockPoll)
	defer cancel()
	if err := WriteLayout(ctx, dir, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v while another run holds the lock", err)
	}
}
