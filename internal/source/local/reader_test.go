package local

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// numbered returns a reader of n directories, each with a file f that holds its number.
func numbered(t *testing.T, n int) (*reader, string) {
	dir := t.TempDir()
	for i := range n {
		sub := filepath.Join(dir, fmt.Sprint(i))
		if err := os.Mkdir(sub, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(sub, "f"), fmt.Append(nil, i), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d := New(config.Source{Path: dir}, limit.Limits{})
	t.Cleanup(func() { _ = d.Close() })
	files, err := d.Fetch(t.Context(), driver.Pin{})
	if err != nil {
		t.Fatal(err)
	}
	return files.(*reader), dir
}

func TestOpenDirectoriesAreBounded(t *testing.T) {
	r, _ := numbered(t, 2*maxIdleDirs)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for i := range 2 * maxIdleDirs {
				if data, err := r.Read(fmt.Sprint(i, "/f")); err != nil || string(data) != fmt.Sprint(i) {
					t.Errorf("%d/f: %q, %v", i, data, err)
				}
			}
		})
	}
	readers.Wait()
	if open := len(r.dirs.idle); open != maxIdleDirs {
		t.Errorf("%d directories are open", open)
	}
}

func TestFilesKeepTheirBytesAcrossSlabs(t *testing.T) {
	r, dir := numbered(t, 0)
	sizes := append([]int{0, 1, 2 * maxCut}, slices.Repeat([]int{maxCut - 1, 7}, 24)...)
	read := make([][]byte, len(sizes))
	for i, size := range sizes {
		err := os.WriteFile(filepath.Join(dir, "f"), bytes.Repeat([]byte{byte(i)}, size), 0o600)
		if err == nil {
			read[i], err = r.Read("f")
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, data := range read {
		// Spare capacity would let an append write over the next file.
		if !bytes.Equal(data, bytes.Repeat([]byte{byte(i)}, sizes[i])) || cap(data) != sizes[i] {
			t.Errorf("file %d of %d bytes came as %d with capacity %d, or changed", i, sizes[i], len(data), cap(data))
		}
	}
}

func TestGrowingFileIsNamed(t *testing.T) {
	r, dir := numbered(t, 1)
	e, err := r.find("read", "0/f", tree.KindFile)
	if err != nil {
		t.Fatal(err)
	}
	defer r.dirs.release(e.parent)
	if err := os.WriteFile(filepath.Join(dir, "0", "f"), []byte("longer"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := e.read(&r.memory); !strings.Contains(fmt.Sprint(e.failed(err)), "0/f: the file grew") {
		t.Errorf("got %v", err)
	}
}
