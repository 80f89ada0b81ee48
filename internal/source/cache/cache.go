// Package cache keeps downloads and results between runs: blobs under their
// digest, and small records under a key.
//
// Runs share a cache without locks. An entry appears by a rename, so it is
// whole or absent, and every read verifies it, so damage costs one download.
package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ErrMiss says that an entry is absent, unreadable or damaged.
var ErrMiss = errors.New("not in the cache")

// ErrNoRoom says that neither the cache nor a temporary directory takes an entry.
var ErrNoRoom = errors.New("no room in the cache")

// The areas of a cache, each a directory below its root.
const (
	areaBlobs   = "blobs"
	areaRecords = "records"
)

// abandonedAfter is how long a staging file goes unwritten before it counts
// as the leftover of a killed run.
const abandonedAfter = 24 * time.Hour

// Cache is safe for concurrent use.
type Cache struct {
	dir string

	mu sync.Mutex
	// fallback takes the writes once dir has refused one.
	fallback string
	// held has the entries that no disk would take, by area and name.
	held  map[[2]string][]byte
	swept map[string]bool
	// warnings has one entry once dir has refused a write.
	warnings []report.Finding
}

// New returns the cache in dir, which is created on the first write. When dir
// is "", full or read-only, new entries last until Close, with a warning.
func New(dir string) *Cache {
	return &Cache{dir: dir, held: map[[2]string][]byte{}, swept: map[string]bool{}}
}

// Close removes the temporary directory, if one was needed.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	fallback := c.fallback
	c.fallback = ""
	return os.RemoveAll(fallback)
}

// Warnings returns what has gone wrong so far without stopping the run.
func (c *Cache) Warnings() []report.Finding {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}

// paths returns where an entry may be, the more recent place first.
func (c *Cache) paths(area, name string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var paths []string
	for _, root := range []string{c.fallback, c.dir} {
		if root != "" {
			paths = append(paths, filepath.Join(root, area, name))
		}
	}
	return paths
}

// stageLasting creates a private file beside the entries of an area, in the
// cache's own directory or nowhere.
func (c *Cache) stageLasting(area string) (*atomicfile.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stageIn(c.dir, area)
}

// stage turns to a temporary directory once the cache's own has refused a write.
// It returns nil when that refuses too.
func (c *Cache) stage(area string) *atomicfile.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.warnings) == 0 {
		f, cause := c.stageIn(c.dir, area)
		if cause == nil {
			return f
		}
		c.giveUp(cause)
	}
	if c.fallback == "" {
		c.fallback, _ = os.MkdirTemp("", "fluxpack-cache-")
	}
	f, _ := c.stageIn(c.fallback, area) // the warning covers this failure too
	return f
}

// giveUp records, once, that the cache's own directory has refused a write. c.mu is held.
func (c *Cache) giveUp(cause error) {
	if len(c.warnings) > 0 {
		return
	}
	remedy := report.WriteRemedy(cause, "name a writable directory with --cache-dir or FLUXPACK_CACHE_DIR")
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok && strings.HasPrefix(pathErr.Path, filepath.Clean(c.dir)) {
		cause = fmt.Errorf("%s: %w", c.dir, pathErr.Err) // the name of a staging file helps nobody
	}
	c.warnings = append(c.warnings,
		report.Warningf(report.RuleCache, report.Place{}, "cannot write to the cache, so downloads last for this run only: %v", cause).
			Fix("%s", remedy))
}

func (c *Cache) stageIn(root, area string) (*atomicfile.File, error) {
	if root == "" {
		return nil, errors.New("this user has no cache directory")
	}
	dir := filepath.Join(root, area)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if !c.swept[dir] {
		if err := mark(dir); err != nil {
			return nil, err
		}
		c.swept[dir] = true
		sweep(dir)
	}
	return atomicfile.Create(dir)
}

// mark keeps an area out of artifacts. CI systems cache only inside the checkout.
func mark(dir string) error {
	marker := filepath.Join(dir, tree.OutputMarker)
	if data, _ := os.ReadFile(marker); string(data) == ".\n" {
		return nil
	}
	return os.WriteFile(marker, []byte(".\n"), 0o600)
}

// sweep removes what killed runs left in dir. A failure only wastes space.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), atomicfile.TempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// drop closes and removes a damaged entry, unless another run has replaced it.
func drop(f *os.File) {
	damaged, err := f.Stat()
	_ = f.Close()
	if err != nil {
		return
	}
	if current, err := os.Stat(f.Name()); err == nil && os.SameFile(damaged, current) {
		_ = os.Remove(f.Name())
	}
}
