package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// MaxNameLength bounds the bytes of one entry's name.
const MaxNameLength = 4096

// A tar does not say beforehand what it unpacks to. One that grows past both of
// these is read to its end with nothing kept, and again only if it is within the limits.
const (
	minTrusted   = 32 << 20
	trustedRatio = 8
)

const subject = "the archive"

var errTruncated = errors.New("the archive is truncated")

// budget counts what an archive has claimed so far.
type budget struct {
	limits        limit.Limits
	size, entries int64
	dirs          map[string]bool
	// trusted is the size up to which a tar's content is kept, and dropped says that some was not.
	trusted int64
	dropped bool
}

func newBudget(limits limit.Limits, trusted int64) *budget {
	return &budget{limits: limits, trusted: trusted, dirs: map[string]bool{".": true}}
}

// admit accounts for an entry by its header, before any of its bytes are read.
func (b *budget) admit(name string, isDir bool, size uint64) error {
	if len(name) > MaxNameLength {
		return fmt.Errorf("its name is longer than the limit of %d bytes", MaxNameLength)
	}
	if tree.Escapes(name) {
		return errors.New("it leaves the archive's root")
	}
	name = path.Clean(name)
	if err := b.limits.CheckDepth(name); err != nil {
		return err
	}
	if isDir {
		b.dirs[name] = true
	}
	b.entries++
	for dir := path.Dir(name); !b.dirs[dir]; dir = path.Dir(dir) {
		b.dirs[dir] = true
		b.entries++
	}
	// min keeps the sum from wrapping.
	b.size += int64(len(name)) + int64(min(size, uint64(b.limits.Max(limit.UnpackedSize))))
	return cmp.Or(b.limits.Check(limit.Files, b.entries, subject), b.limits.Check(limit.UnpackedSize, b.size, subject))
}

// readEntry reads r to its end, which is when zip verifies a checksum. The
// buffer grows as bytes arrive, so a header that lies costs no memory.
func readEntry(r io.Reader, claimed int) ([]byte, error) {
	const firstChunk = 1 << 20
	data := make([]byte, 0, min(claimed, firstChunk)+1)
	for {
		n, err := r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case errors.Is(err, io.EOF):
			return slices.Clip(data), nil
		case err != nil:
			return nil, err
		case len(data) == cap(data):
			data = slices.Grow(data, max(min(claimed-len(data), len(data)), 0)+1)
		}
	}
}

// entryError names the entry that err is about.
func entryError(name string, err error) error {
	return fmt.Errorf("entry %.200q: %w", name, explain(err))
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}
