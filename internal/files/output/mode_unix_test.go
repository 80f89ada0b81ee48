//go:build unix

package output_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/output/outputtest"
)

func TestModesFollowTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	for _, umask := range []fs.FileMode{0, 0o077} {
		syscall.Umask(int(umask))
		dir := filepath.Join(t.TempDir(), "out")
		outputtest.Must(t, output.WriteDirs(t.Context(), dir,
			[]output.Named{outputtest.Named(t, "shop", outputtest.Disk{"d/a": "", "run.sh": ""})}))
		for name, want := range map[string]fs.FileMode{
			".": 0o755, output.Marker: 0o644, "shop": 0o755, "shop/d": 0o755, "shop/d/a": 0o644, "shop/run.sh": 0o755,
		} {
			info, err := os.Stat(filepath.Join(dir, name))
			outputtest.Must(t, err)
			if got := info.Mode().Perm(); got != want&^umask {
				t.Errorf("under umask %o, %s has mode %o", umask, name, got)
			}
		}
	}
}
