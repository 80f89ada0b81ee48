package gitdir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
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

// findPacked looks for one object in the packs of an object directory, with a few
// small reads. go-git would first load every pack's index, which takes hundreds of
// megabytes in a large repository. It skips a pack that it cannot read.
func findPacked(objects string, id plumbing.Hash) (plumbing.EncodedObject, bool) {
	dir := filepath.Join(objects, "pack")
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		base, isIndex := strings.CutSuffix(e.Name(), ".idx")
		if !isIndex {
			continue
		}
		found := &plumbing.MemoryObject{}
		if readFromPack(found, filepath.Join(dir, base), id) == nil {
			return found, true
		}
	}
	return nil, false
}

func readFromPack(into *plumbing.MemoryObject, base string, id plumbing.Hash) error {
	index, err := os.Open(base + ".idx")
	if err != nil {
		return err
	}
	defer index.Close()
	offset, err := findOffset(index, id)
	if err != nil {
		return err
	}
	pack, err := os.Open(base + ".pack")
	if err != nil {
		return err
	}
	defer pack.Close()
	kind, data, err := readAtOffset(packfile.NewScanner(pack), index, offset, 0)
	into.SetType(kind)
	_, _ = into.Write(data) // It writes to memory.
	return err
}

func readAtOffset(pack *packfile.Scanner, index io.ReaderAt, offset int64, depth int) (plumbing.ObjectType, []byte, error) {
	if depth > maxDeltaDepth {
		return 0, nil, errors.New("a chain of deltas does not end")
	}
	header, err := pack.SeekObjectHeader(offset)
	if err != nil {
		return 0, nil, err
	}
	var data bytes.Buffer
	_, _, err = pack.NextObject(&data)
	if err != nil || !header.Type.IsDelta() {
		return header.Type, data.Bytes(), err
	}
	baseOffset := header.OffsetReference
	if header.Type == plumbing.REFDeltaObject {
		if baseOffset, err = findOffset(index, header.Reference); err != nil {
			return 0, nil, err
		}
	}
	kind, base, err := readAtOffset(pack, index, baseOffset, depth+1)
	if err != nil {
		return 0, nil, err
	}
	patched, err := packfile.PatchDelta(base, data.Bytes())
	return kind, patched, err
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
