// Package archive reads tar, tar+gzip and zip archives in memory. Archives come
// from other people, so nothing in one is trusted: not its names, not its sizes.
package archive

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

const tarMagicOffset = 257

// IsArchive reports whether name ends in .tar.gz, .tgz, .tar or .zip, in any case.
func IsArchive(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{".tar.gz", ".tgz", ".tar", ".zip"}, func(ext string) bool {
		return strings.HasSuffix(name, ext)
	})
}

// Unpack lists the archive in data, whose format it tells from the first bytes.
//
// Symbolic links stay links, hard links become copies, and devices and pipes are
// tree.KindSpecial. It refuses an archive that is damaged, that is past a
// limit, or that has an entry twice or outside its root.
func Unpack(data []byte, limits limit.Limits) (*tree.Index, error) {
	b := newBudget(limits, max(minTrusted, trustedRatio*int64(len(data))))
	items, err := read(data, b)
	if err == nil && b.dropped {
		items, err = read(data, newBudget(limits, math.MaxInt64))
	}
	if err != nil {
		return nil, err
	}
	return tree.NewIndex(items)
}

func read(data []byte, b *budget) ([]tree.Item, error) {
	switch {
	case hasMagic(data, 0, "\x1f\x8b"):
		return readTarGzip(data, b)
	case hasMagic(data, 0, "PK\x03\x04"), hasMagic(data, 0, "PK\x05\x06"):
		return readZip(data, b)
	case hasMagic(data, tarMagicOffset, "ustar"), len(data) >= 2*tarBlock && allZero(data):
		return readTar(bytes.NewReader(data), b)
	}
	return nil, unknownFormat(data)
}

// unknownFormat says what data is instead, without quoting any of it.
func unknownFormat(data []byte) error {
	const problem = "not a tar, tar+gzip or zip archive"
	if len(data) == 0 {
		return errors.New(problem + ": it is empty")
	}
	for _, known := range []struct{ magic, what string }{
		{"\x28\xb5\x2f\xfd", "it is compressed with zstd"},
		{"\xfd7zXZ\x00", "it is compressed with xz"},
		{"BZh", "it is compressed with bzip2"},
		{"version https://git-lfs", "it is a Git LFS pointer"},
		{"<", "it looks like HTML or XML"},
	} {
		if hasMagic(data, 0, known.magic) {
			return errors.New(problem + ": " + known.what)
		}
	}
	return errors.New(problem)
}

func hasMagic(data []byte, offset int, magic string) bool {
	return len(data) >= offset && bytes.HasPrefix(data[offset:], []byte(magic))
}

func allZero(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
}
