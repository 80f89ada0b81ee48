package output_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/output/outputtest"
)

func TestWritersAreTransactions(t *testing.T) {
	t.Run("output.WriteDirs", func(t *testing.T) { outputtest.Suite(t, output.WriteDirs) })
	t.Run("output.Extract", func(t *testing.T) {
		outputtest.Suite(t, func(ctx context.Context, dir string, artifacts []output.Named) error {
			return output.Extract(ctx, dir, artifacts[0].Files)
		})
	})
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	dir := t.TempDir()
	outputtest.Must(t, output.WriteDirs(t.Context(), dir, []output.Named{outputtest.Named(t, "shop", outputtest.Disk{"a": "1"})}))
	before, tooLong := outputtest.Snapshot(t, dir), strings.Repeat("x", 300)
	err := output.WriteDirs(t.Context(), dir,
		[]output.Named{outputtest.Named(t, "shop", outputtest.Disk{"a": "2"}), outputtest.Named(t, "api", outputtest.Disk{tooLong: ""})})
	if err == nil || !strings.Contains(err.Error(), "writing to "+dir+": "+tooLong) {
		t.Errorf("got %v, want an error that names the file", err)
	}
	outputtest.WantDisk(t, dir, before)
}

func TestWaitingForTheLockCanBeCancelled(t *testing.T) {
	dir := t.TempDir()
	outputtest.Must(t, output.Transact(t.Context(), dir, func(*output.Transaction) error {
		ctx, cancel := context.WithTimeout(t.Context(), 40*time.Millisecond)
		defer cancel()
		if err := output.WriteDirs(ctx, dir, nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v while another run holds the lock", err)
		}
		return nil
	}))
}
