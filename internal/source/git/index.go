package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

// A pack is compressed and may hold history, so it gets a multiple of the limits.
const (
	inflatedPerByte = 4
	objectsPerFile  = 10
)

// indexer hashes the objects of a pack. go-git's parser would hold each one in
// memory, and a repository's largest file is seldom one that is included. Here
// only the objects that deltas are made of or from are ever held.
type indexer struct {
	scanner *packfile.Scanner
	limits  limit.Limits
	index   idxfile.Writer

	// whole is the objects that are no deltas. The others wait under their base.
	whole    []packed
	byOffset map[int64][]packed
	byHash   map[plumbing.Hash][]packed

	inflated, largest int64
}

// packed is one object of a pack. A delta has no hash until it is applied.
type packed struct {
	offset int64
	crc    uint32
	hash   plumbing.Hash
}

// indexPack also returns the size of the largest object.
func indexPack(ctx context.Context, file io.ReadSeeker, limits limit.Limits) (*idxfile.MemoryIndex, int64, error) {
	x := &indexer{
		scanner: packfile.NewScanner(interruptible{ctx, file}), limits: limits,
		byOffset: map[int64][]packed{}, byHash: map[plumbing.Hash][]packed{},
	}
	_, count, err := x.scanner.Header()
	if err == nil {
		err = limits.Check(limit.Files, int64(count)/objectsPerFile, "the download")
	}
	for ; err == nil && count > 0; count-- {
		err = x.scan()
	}
	if err != nil {
		return nil, 0, err
	}
	checksum, err := x.scanner.Checksum()
	for i := 0; err == nil && i < len(x.whole); i++ {
		err = cmp.Or(x.resolve(x.whole[i]), ctx.Err())
	}
	if err == nil && len(x.byOffset)+len(x.byHash) > 0 {
		err = packfile.ErrReferenceDeltaNotFound
	}
	if err == nil {
		err = x.index.OnFooter(checksum)
	}
	if err != nil {
		return nil, 0, err
	}
	index, err := x.index.Index()
	return index, x.largest, err
}

// admit counts an object against the limits by the size in its header. go-git
// refuses to inflate more than that.
func (x *indexer) admit(size int64) error {
	x.largest = max(x.largest, size)
	x.inflated += min(size, math.MaxInt64-x.inflated)
	return x.limits.Check(limit.SourceSize, x.inflated/inflatedPerByte, "the download, once inflated,")
}

// scan streams the next object through its hash.
func (x *indexer) scan() error {
	header, err := x.scanner.NextObjectHeader()
	if err == nil {
		err = x.admit(header.Length)
	}
	if err != nil {
		return err
	}
	hasher, object := plumbing.NewHasher(header.Type, header.Length), packed{offset: header.Offset}
	size, crc, err := x.scanner.NextObject(hasher)
	object.crc = crc
	switch {
	case err != nil:
		return err
	case size != header.Length:
		return packfile.ErrMalformedPackFile
	case header.Type == plumbing.OFSDeltaObject:
		x.byOffset[header.OffsetReference] = append(x.byOffset[header.OffsetReference], object)
	case header.Type == plumbing.REFDeltaObject:
		x.byHash[header.Reference] = append(x.byHash[header.Reference], object)
	default:
		object.hash = hasher.Sum()
		x.whole = append(x.whole, object)
	}
	return nil
}

// pending is a delta whose base is known.
type pending struct {
	packed
	base []byte
}

// resolve indexes a whole object, and the deltas that start from it.
func (x *indexer) resolve(root packed) error {
	deltas := x.add(root)
	if len(deltas) == 0 {
		return nil
	}
	kind, content, err := x.read(root)
	for stack := []pending(nil); err == nil; {
		for _, delta := range deltas {
			stack = append(stack, pending{delta, content})
		}
		if len(stack) == 0 {
			return nil
		}
		last := len(stack) - 1
		next := stack[last]
		stack[last], stack = pending{}, stack[:last]
		content, err = x.apply(next)
		next.hash = plumbing.ComputeHash(kind, content)
		deltas = x.add(next.packed)
	}
	return err
}

// add indexes an object, and returns the deltas that waited for it.
func (x *indexer) add(object packed) []packed {
	x.index.Add(object.hash, uint64(object.offset), object.crc)
	deltas := slices.Concat(x.byOffset[object.offset], x.byHash[object.hash])
	delete(x.byOffset, object.offset)
	delete(x.byHash, object.hash)
	return deltas
}

func (x *indexer) apply(p pending) ([]byte, error) {
	_, delta, err := x.read(p.packed)
	if err != nil {
		return nil, err
	}
	// A delta starts with the sizes of its base and of its result.
	_, skip := binary.Uvarint(delta)
	stated, width := binary.Uvarint(delta[max(skip, 0):])
	if skip <= 0 || width <= 0 || stated > math.MaxInt64 {
		return nil, packfile.ErrInvalidDelta
	}
	if err := x.admit(int64(stated)); err != nil {
		return nil, err
	}
	if err := x.checkHeld(int64(stated)); err != nil {
		return nil, err
	}
	return packfile.PatchDelta(p.base, delta)
}

func (x *indexer) read(object packed) (plumbing.ObjectType, []byte, error) {
	header, err := x.scanner.SeekObjectHeader(object.offset)
	if err == nil {
		err = x.checkHeld(header.Length)
	}
	if err != nil {
		return plumbing.InvalidObject, nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, header.Length))
	_, _, err = x.scanner.NextObject(content)
	return header.Type, content.Bytes(), err
}

func (x *indexer) checkHeld(size int64) error {
	return x.limits.Check(limit.UnpackedSize, size, "an object that is part of a delta")
}
