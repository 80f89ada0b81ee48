package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

const digestPrefix = "sha256:"

// Put streams r into the cache and returns its digest, as in "sha256:…".
// An error from r stays in the chain, and leaves nothing behind.
func (c *Cache) Put(r io.Reader) (digest string, err error) { return c.begin(areaBlobs).fill(r) }

// PutFile is Put for a blob that is read with Open, and may be too large for
// memory. When no disk takes it, it gives ErrNoRoom, of which Warnings tells.
func (c *Cache) PutFile(r io.Reader) (digest string, err error) {
	e := c.begin(areaBlobs)
	e.diskOnly = true
	if e.file == nil {
		return "", ErrNoRoom
	}
	return e.fill(r)
}

func (e *entry) fill(r io.Reader) (digest string, err error) {
	hash := sha256.New()
	defer e.abandon()
	if _, err := io.Copy(io.MultiWriter(e, hash), r); err != nil {
		return "", err
	}
	name := hex.EncodeToString(hash.Sum(nil))
	if err := e.commit(name); err != nil {
		return "", err
	}
	return digestPrefix + name, nil
}

// Has reports whether Read would find a sound blob.
func (c *Cache) Has(digest string) bool {
	if _, ok := c.inMemory(areaBlobs, strings.TrimPrefix(digest, digestPrefix)); ok {
		return true
	}
	f, err := c.Open(digest)
	return err == nil && f.Close() == nil
}

// Open verifies a blob and returns it, at its start, for the caller to close.
// A damaged one is removed and gives ErrMiss, as does one that no disk would take.
func (c *Cache) Open(digest string) (*os.File, error) {
	return c.open(digest, func(int64) io.Writer { return io.Discard })
}

// Read is Open for a blob that fits in memory.
func (c *Cache) Read(digest string) ([]byte, error) {
	if data, ok := c.inMemory(areaBlobs, strings.TrimPrefix(digest, digestPrefix)); ok {
		return bytes.Clone(data), nil
	}
	var content bytes.Buffer
	f, err := c.open(digest, func(size int64) io.Writer {
		content.Reset()
		content.Grow(int(size))
		return &content
	})
	if err != nil {
		return nil, err
	}
	return content.Bytes(), f.Close()
}

// open returns the first sound copy of a blob. Each copy that it verifies is
// also written to a sink.
func (c *Cache) open(digest string, sink func(size int64) io.Writer) (*os.File, error) {
	// Digests come from servers and lock files, and become file names here.
	if ociref.CheckDigest(digest) != nil {
		return nil, fmt.Errorf("%q is no SHA-256 digest: %w", digest, ErrMiss)
	}
	name := strings.TrimPrefix(digest, digestPrefix)
	for _, path := range c.paths(areaBlobs, name) {
		f, err := os.Open(path)
		if err != nil {
			continue
		}
		if sum, err := sumAndRewind(f, sink); err == nil && sum == name {
			return f, nil
		}
		drop(f)
	}
	return nil, fmt.Errorf("%s: %w", digest, ErrMiss)
}

func sumAndRewind(f *os.File, sink func(size int64) io.Writer) (string, error) {
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(hash, sink(info.Size())), f); err != nil {
		return "", err
	}
	_, err = f.Seek(0, io.SeekStart)
	return hex.EncodeToString(hash.Sum(nil)), err
}
