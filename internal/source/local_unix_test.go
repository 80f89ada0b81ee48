//go:build unix

package source_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/local"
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
	if _, err := snapshot.Files.Read("pipe/below"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("below a pipe: %v", err)
	}
}

func TestFollowingReadsFilesOnly(t *testing.T) {
	dir := t.TempDir()
	files{"null": link(os.DevNull), "sub/f": {}}.Write(t, dir)
	for _, name := range []string{"null", "sub"} {
		if _, err := local.Following(dir, limit.Limits{}).Read(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := local.Following(dir, limit.Limits{}.With(limit.Files, 1)).List("."); !report.IsLimit(err) {
		t.Errorf("a directory past the limit: %v", err)
	}
}
