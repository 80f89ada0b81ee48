//go:build unix

package source_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/fluxpack/fluxpack/internal/tree"
)

// Opening the pipe would block for ever.
func TestPathDoesNotOpenSpecialFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o700))
	snapshot := open(t, "path: "+dir)
	wantFiles(t, snapshot, files{"pipe": {Kind: tree.KindSpecial}})
	if _, err := snapshot.Files.Read("pipe"); err == nil {
		t.Error("read a pipe")
	}
	if _, err := snapshot.Files.List("pipe"); err == nil {
		t.Error("listed a pipe")
	}
}
