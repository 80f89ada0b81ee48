package cache

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill stores a blob and a record, and reads both back.
func fill(t *testing.T, c *Cache) (digest string) {
	t.Helper()
	digest, err := c.Put(strings.NewReader("abc"))
	if err = errors.Join(err, Remember(c, "key", 7)); err != nil {
		t.Error(err)
	}
	if data, err := c.Read(digest); string(data) != "abc" {
		t.Errorf("Read = %q, %v", data, err)
	}
	if n, ok := Recall[int](c, "key"); n != 7 || !ok {
		t.Errorf("Recall = %d, %t", n, ok)
	}
	return digest
}

func entries(dir string) []string {
	names, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	return slices.DeleteFunc(names, func(name string) bool { return filepath.Base(name) == tree.OutputMarker })
}

func TestRunsShareOnePrivateCache(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	const digest = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	for _, absent := range []string{digest, "sha256:../../cache", ""} {
		if _, err := New(dir).Open(absent); !errors.Is(err, ErrMiss) {
			t.Errorf("Open(%q) = %v", absent, err)
		}
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading created the cache: %v", err)
	}
	var runs sync.WaitGroup
	for range 16 {
		runs.Go(func() { fill(t, New(dir)) })
	}
	runs.Wait()

	f, err := New(dir).Open(digest)
	must(t, err)
	if data, err := io.ReadAll(f); string(data) != "abc" {
		t.Errorf("Open gave %q, %v", data, err)
	}
	must(t, f.Close())
	if _, ok := Recall[string](New(dir), "key"); ok {
		t.Error("recalled a number as a string")
	}
	if got := entries(dir); len(got) != 2 {
		t.Errorf("entries = %v", got)
	}
	for _, name := range append(entries(dir), dir) {
		info, err := os.Stat(name)
		must(t, err)
		if info.Mode()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestDamagedEntriesAreDropped(t *testing.T) {
	dir := t.TempDir()
	c := New(dir)
	digest := fill(t, c)
	for _, name := range entries(dir) {
		data, err := os.ReadFile(name)
		must(t, err)
		data[len(data)-1]++
		must(t, os.WriteFile(name, data, 0o600))
	}
	_, err := c.Open(digest)
	if _, ok := Recall[int](c, "key"); ok || !errors.Is(err, ErrMiss) || len(entries(dir)) != 0 {
		t.Errorf("Recall = %t, Open = %v, entries = %v", ok, err, entries(dir))
	}
	fill(t, c)
}

func TestUnfinishedWritesLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	killed, err := New(dir).stageLasting(areaBlobs)
	must(t, err)
	running, err := New(dir).stageLasting(areaBlobs)
	must(t, errors.Join(err, killed.Close(), running.Close(), os.Chtimes(killed.Name(), time.Time{}, time.Now().Add(-2*abandonedAfter))))

	_, err = New(dir).Put(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if got := entries(dir); !errors.Is(err, io.ErrUnexpectedEOF) || len(got) != 1 || got[0] != running.Name() {
		t.Errorf("Put = %v, entries = %v", err, got)
	}
}

func TestUnwritableCacheFallsBack(t *testing.T) {
	dir := t.TempDir()
	old, err := New(dir).Put(strings.NewReader("old"))
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, areaRecords), nil, 0o600)))
	for _, c := range []*Cache{New(dir), New("")} {
		fill(t, c)
		if _, err := c.Read(old); (err == nil) != (c.dir != "") {
			t.Errorf("reading an older entry of %q: %v", c.dir, err)
		}
		fallback := c.fallback
		must(t, c.Close())
		if _, err := os.Stat(fallback); fallback == "" || err == nil || len(c.Warnings()) != 1 {
			t.Errorf("fallback %q: %v, warnings = %v", fallback, err, c.Warnings())
		}
	}
}
