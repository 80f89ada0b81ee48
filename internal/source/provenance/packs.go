package provenance

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// The layout of a version 2 pack index: a header, a table of running totals by
// first byte, then the sorted ids, their checksums, their offsets, and the
// offsets that need more than 31 bits.
const (
	idxHeader    = "\xfftOc\x00\x00\x00\x02"
	idxTotalsEnd = len(idxHeader) + 256*4
	idxLargeFlag = 1 << 31

	// maxDeltaDepth is the longest chain that Git writes.
	maxDeltaDepth = 4095
)

// readPacked finds one object with a few small reads. go-git's object storage
// would first load every pack index, which is hundreds of megabytes in a large
// repository.
func readPacked(store string, id plumbing.Hash) ([]byte, error) {
	dir := filepath.Join(store, "pack")
	entries, damage := os.ReadDir(dir)
	if errors.Is(damage, fs.ErrNotExist) {
		damage = nil
	}
	for _, e := range entries {
		base, isIndex := strings.CutSuffix(e.Name(), ".idx")
		if !isIndex {
			continue
		}
		data, err := readFromPack(filepath.Join(dir, base), id)
		if err == nil {
			return data, nil
		}
		if !errors.Is(err, plumbing.ErrObjectNotFound) {
			damage = cmp.Or(damage, fmt.Errorf("%s: %w", base, err))
		}
	}
	return nil, cmp.Or(damage, plumbing.ErrObjectNotFound)
}

func readFromPack(base string, id plumbing.Hash) ([]byte, error) {
	index, err := os.Open(base + ".idx")
	if err != nil {
		return nil, err
	}
	defer closeReader(index)
	offset, err := findOffset(index, id)
	if err != nil {
		return nil, err
	}
	pack, err := os.Open(base + ".pack")
	if err != nil {
		return nil, err
	}
	defer closeReader(pack)
	return readAtOffset(packfile.NewScanner(pack), index, offset, 0)
}

func readAtOffset(pack *packfile.Scanner, index io.ReaderAt, offset int64, depth int) ([]byte, error) {
	if depth > maxDeltaDepth {
		return nil, errors.New("a chain of deltas does not end")
	}
	header, err := pack.SeekObjectHeader(offset)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	if _, _, err := pack.NextObject(&data); err != nil {
		return nil, err
	}
	if !header.Type.IsDelta() {
		return data.Bytes(), nil
	}
	baseOffset := header.OffsetReference
	if header.Type == plumbing.REFDeltaObject {
		if baseOffset, err = findOffset(index, header.Reference); err != nil {
			return nil, err
		}
	}
	base, err := readAtOffset(pack, index, baseOffset, depth+1)
	if err != nil {
		return nil, err
	}
	return packfile.PatchDelta(base, data.Bytes())
}

// findOffset searches a pack index for the place of id in its pack.
func findOffset(index io.ReaderAt, id plumbing.Hash) (int64, error) {
	var head [idxTotalsEnd]byte
	if _, err := index.ReadAt(head[:], 0); err != nil || string(head[:len(idxHeader)]) != idxHeader {
		return 0, errors.New("not a pack index of version 2")
	}
	count := int64(binary.BigEndian.Uint32(head[idxTotalsEnd-4:]))
	ids, idSize := int64(idxTotalsEnd), int64(len(id))
	offsets := ids + count*(idSize+4)

	for low, high := int64(0), count; low < high; {
		middle := (low + high) / 2
		var found plumbing.Hash
		if _, err := index.ReadAt(found[:], ids+middle*idSize); err != nil {
			return 0, err
		}
		switch order := bytes.Compare(found[:], id[:]); {
		case order < 0:
			low = middle + 1
		case order > 0:
			high = middle
		default:
			return readOffset(index, offsets+middle*4, offsets+count*4)
		}
	}
	return 0, plumbing.ErrObjectNotFound
}

func readOffset(index io.ReaderAt, at, largeTable int64) (int64, error) {
	var buf [8]byte
	if _, err := index.ReadAt(buf[:4], at); err != nil {
		return 0, err
	}
	offset := int64(binary.BigEndian.Uint32(buf[:4]))
	if offset < idxLargeFlag {
		return offset, nil
	}
	_, err := index.ReadAt(buf[:], largeTable+(offset-idxLargeFlag)*8)
	return int64(binary.BigEndian.Uint64(buf[:])), err
}
