// Package outputtest has the helpers and the suite for tests of code that writes to a directory.
package outputtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/testutil/ctxtest"
)

// Disk maps slash paths to content. A directory's path ends in a slash.
type Disk map[string]string

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Named makes an artifact in which the .sh files are executable.
func Named(t *testing.T, name string, content Disk) output.Named {
	t.Helper()
	var files []tree.File
	var dirs []string
	for p, data := range content {
		if dir, ok := strings.CutSuffix(p, "/"); ok {
			dirs = append(dirs, dir)
		} else {
			files = append(files, tree.File{Path: p, Data: []byte(data), Executable: strings.HasSuffix(p, ".sh")})
		}
	}
	tr, err := tree.New(files, dirs...)
	Must(t, err)
	return output.Named{Name: name, Files: tr}
}

// Populate writes content below dir.
func Populate(t *testing.T, dir string, content Disk) {
	t.Helper()
	for p, data := range content {
		parent, base := filepath.Split(p)
		Must(t, os.MkdirAll(filepath.Join(dir, parent), 0o755))
		if base != "" {
			Must(t, os.WriteFile(filepath.Join(dir, p), []byte(data), 0o644))
		}
	}
}

// Snapshot reads all that dir holds.
func Snapshot(t *testing.T, dir string) Disk {
	t.Helper()
	content, fsys := Disk{}, os.DirFS(dir)
	Must(t, fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case d.IsDir():
			content[name+"/"] = ""
		case d.Type() == fs.ModeSymlink:
			content[name] = "a link"
		default:
			var data []byte
			data, err = fs.ReadFile(fsys, name)
			content[name] = string(data)
		}
		return err
	}))
	return content
}

// WantDisk checks that dir holds exactly want.
func WantDisk(t *testing.T, dir string, want Disk) {
	t.Helper()
	if got := Snapshot(t, dir); !maps.Equal(got, want) {
		t.Errorf("%s (-want +got):\n%s", dir, cmp.Diff(want, got))
	}
}

// WantRefusal checks that write fails with a remedy, and changes nothing in dir.
func WantRefusal(t *testing.T, dir string, write func() error, parts ...string) {
	t.Helper()
	before := Snapshot(t, dir)
	err := write()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
	for _, f := range report.Findings(err) {
		if f.Rule != report.RuleOutput || f.Remedy == "" {
			t.Errorf("got %+v, want the output rule and a remedy", f)
		}
	}
	WantDisk(t, dir, before)
}

// Writer writes artifacts to a directory.
type Writer func(ctx context.Context, dir string, artifacts []output.Named) error

// Suite checks that write changes all or nothing, and takes turns with other runs.
func Suite(t *testing.T, write Writer) {
	cancellingChangesNothing(t, write)
	concurrentRunsLoseNothing(t, write)
}

// The last look at the context comes after the last rename, so this undoes every step.
func cancellingChangesNothing(t *testing.T, write Writer) {
	old := []output.Named{Named(t, "shop", Disk{"d/old": "1"})}
	next := []output.Named{Named(t, "shop", Disk{"d/new": "2", "e/f": "3"}), Named(t, "api", Disk{"g": "4"})}
	for _, existing := range []bool{false, true} {
		t.Run(fmt.Sprintf("cancelled/existing=%v", existing), func(t *testing.T) {
			top := t.TempDir()
			dir := filepath.Join(top, "new", "out")
			if existing {
				Must(t, write(t.Context(), dir, old))
			}
			before := Snapshot(t, top)
			for looks := 0; ; looks++ {
				err := write(&ctxtest.Countdown{Context: t.Context(), Left: looks}, dir, next)
				if err == nil && looks > 3 {
					return
				}
				if !errors.Is(err, context.Canceled) {
					t.Fatalf("cancelled at look %d: %v", looks, err)
				}
				WantDisk(t, top, before)
			}
		})
	}
}

func concurrentRunsLoseNothing(t *testing.T, write Writer) {
	var artifacts []output.Named
	for i := range 8 {
		name := fmt.Sprint("app-", i)
		artifacts = append(artifacts, Named(t, name, Disk{name: name}))
	}
	inTurn, atOnce := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "out")
	var wg sync.WaitGroup
	for _, a := range artifacts {
		wg.Go(func() {
			if err := write(t.Context(), atOnce, []output.Named{a}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for _, a := range artifacts {
		Must(t, write(t.Context(), inTurn, []output.Named{a}))
	}
	WantDisk(t, atOnce, Snapshot(t, inTurn))
}
