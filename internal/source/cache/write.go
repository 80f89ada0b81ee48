package cache

import (
	"bytes"
	"io"
	"os"

	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/report"
)

// entry is a write under way. When its disk fills up it moves to memory, because
// what is being written may be a download that cannot be read again.
//
// Nothing is synced: an entry that a power cut tears fails its checksum.
type entry struct {
	c    *Cache
	area string
	// file is nil once the entry is in memory.
	file   *atomicfile.File
	size   int64
	memory bytes.Buffer
	// diskOnly makes it fail in place of moving.
	diskOnly bool
}

func (c *Cache) begin(area string) *entry { return &entry{c: c, area: area, file: c.stage(area)} }

func (e *entry) Write(p []byte) (int, error) {
	if e.file != nil {
		n, cause := e.file.Write(p)
		if cause == nil {
			e.size += int64(n)
			return n, nil
		}
		if err := e.toMemory(cause); err != nil {
			return 0, err
		}
	}
	return e.memory.Write(p)
}

// toMemory takes back what the file holds, and gives up the disk for cause.
func (e *entry) toMemory(cause error) error {
	defer e.abandon()
	e.c.mu.Lock()
	e.c.giveUp(cause)
	e.c.mu.Unlock()
	if e.diskOnly {
		return ErrNoRoom
	}
	f, err := os.Open(e.file.Name())
	if err == nil {
		defer f.Close()
		_, err = io.CopyN(&e.memory, f, e.size)
	}
	if err != nil {
		return report.Errorf(report.RuleCache, report.Place{}, "cannot write to the cache: %w", cause).
			Fix("%s", report.WriteRemedy(cause, "name another directory with --cache-dir or FLUXPACK_CACHE_DIR"))
	}
	return nil
}

// abandon removes the staging file, if there still is one.
func (e *entry) abandon() {
	if e.file != nil {
		e.file.Discard()
		e.file = nil
	}
}

// commit gives the entry its name.
func (e *entry) commit(name string) error {
	if e.file != nil {
		cause := e.file.Commit(name)
		switch {
		case cause == nil:
			e.file = nil
			e.c.hold(e.area, name, nil)
			return nil
		case e.area == areaBlobs && e.c.Has(digestPrefix+name): // Windows does not replace a file that is being read
			return nil
		}
		if err := e.toMemory(cause); err != nil {
			return err
		}
	}
	e.c.hold(e.area, name, append([]byte{}, e.memory.Bytes()...))
	return nil
}

// hold keeps an entry in memory, or forgets it for nil.
func (c *Cache) hold(area, name string, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held[[2]string{area, name}] = data; data == nil {
		delete(c.held, [2]string{area, name})
	}
}

func (c *Cache) inMemory(area, name string) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	data, ok := c.held[[2]string{area, name}]
	return data, ok
}

// offer stores an entry in the cache's own directory, or not at all.
func (c *Cache) offer(area, name string, data []byte) {
	f, err := c.stageLasting(area)
	if err != nil {
		return
	}
	defer f.Discard()
	if _, err := f.Write(data); err == nil {
		_ = f.Commit(name)
	}
}
