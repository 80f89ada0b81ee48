package archive

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/tree"
)

// Limits on one archive, far above any real set of manifests.
const (
	// MaxSize bounds the bytes of all files and names once unpacked.
	MaxSize = 1 << 30
	// MaxEntries bounds the entries, with the directories that their names imply.
	MaxEntries = 1_000_000
	// MaxNameLength bounds the bytes of one entry's name.
	MaxNameLength = 4096
)

var errTruncated = errors.New("the archive is truncated")

type limits struct {
	size    uint64
	entries int
}

// budget counts what an archive has claimed so far.
type budget struct {
	limit, used limits
	dirs        map[string]bool
}

func newBudget(l limits) *budget {
	return &budget{limit: l, dirs: map[string]bool{".": true}}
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
	if isDir {
		b.dirs[name] = true
	}
	b.used.entries++
	for dir := path.Dir(name); !b.dirs[dir]; dir = path.Dir(dir) {
		b.dirs[dir] = true
		b.used.entries++
	}
	if b.used.entries > b.limit.entries {
		return fmt.Errorf("the archive has more than the limit of %d entries", b.limit.entries)
	}
	b.used.size += uint64(len(name)) + min(size, b.limit.size) // min keeps the sum from wrapping
	if b.used.size > b.limit.size {
		return b.tooLarge()
	}
	return nil
}

func (b *budget) tooLarge() error {
	return fmt.Errorf("the archive unpacks to more than the limit of %d MiB", b.limit.size>>20)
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
