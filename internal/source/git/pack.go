package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// pack is what a server sent: one file of objects, read on demand.
type pack struct {
	file      *os.File
	temporary bool
	index     *idxfile.MemoryIndex
	objects   *packfile.Packfile
	// size is that of the file, and largest that of an object, inflated.
	size, largest int64
	limits        limit.Limits
}

// packRecord names the two blobs that hold a pack in the cache.
type packRecord struct {
	Pack  string `json:"pack"`
	Index string `json:"index"`
	// Size and Largest are those of the pack.
	Size    int64 `json:"size"`
	Largest int64 `json:"largest"`
}

func newPack(file *os.File, index *idxfile.MemoryIndex, size, largest int64, limits limit.Limits) *pack {
	objects := packfile.NewPackfileWithCache(index, nil, unlocked{file}, gitcache.NewObjectLRU(cacheSize), 0)
	return &pack{file: file, index: index, objects: objects, size: size, largest: largest, limits: limits}
}

// receivePack writes a download to a temporary file and indexes it. Objects are
// filed under the hash of their content, so a server cannot pass off other
// bytes as a commit.
func receivePack(ctx context.Context, download io.Reader, limits limit.Limits) (*pack, error) {
	file, err := os.CreateTemp("", "fluxpack-git-")
	if err != nil {
		return nil, err
	}
	p, err := fillAndIndex(ctx, file, download, limits)
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	p.temporary = true
	return p, nil
}

func fillAndIndex(ctx context.Context, file *os.File, download io.Reader, limits limit.Limits) (*pack, error) {
	size, err := io.Copy(file, limits.Meter(limit.SourceSize, "the download").Reader(download))
	if err != nil {
		return nil, err
	} else if size == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	index, largest, err := indexPack(ctx, file, limits)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	return newPack(file, index, size, largest, limits), nil
}

// recallPack returns the pack that was kept under key, unless a part of it is
// absent or damaged.
func recallPack(c *cache.Cache, key string, limits limit.Limits) (*pack, bool) {
	record, ok := cache.Recall[packRecord](c, key)
	if !ok {
		return nil, false
	}
	encoded, err := c.Open(record.Index)
	if err != nil {
		return nil, false
	}
	index := idxfile.NewMemoryIndex()
	if errors.Join(idxfile.NewDecoder(encoded).Decode(index), encoded.Close()) != nil {
		return nil, false
	}
	file, err := c.Open(record.Pack)
	if err != nil {
		return nil, false
	}
	return newPack(file, index, record.Size, record.Largest, limits), true
}

// keep puts the pack and its index in the cache. The record comes last, so
// that a killed run leaves none that points at nothing.
func (p *pack) keep(ctx context.Context, c *cache.Cache, key string) error {
	var index bytes.Buffer
	if _, err := idxfile.NewEncoder(&index).Encode(p.index); err != nil {
		return err
	}
	var err error
	record := packRecord{Size: p.size, Largest: p.largest}
	if record.Pack, err = c.PutFile(interruptible{ctx, io.NewSectionReader(p.file, 0, p.size)}); err != nil {
		return err
	}
	if record.Index, err = c.PutFile(&index); err != nil {
		return err
	}
	return cache.Remember(c, key, record)
}

func (p *pack) has(hash plumbing.Hash) bool {
	_, err := p.index.FindOffset(hash)
	return err == nil
}

// EncodedObject implements objectFiles.
func (p *pack) EncodedObject(_ plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	// Get inflates an object whole. Asking for its size first is seldom needed.
	if offset, err := p.index.FindOffset(hash); err == nil && p.largest > p.limits.Max(limit.UnpackedSize) {
		size, err := p.objects.GetSizeByOffset(offset)
		if err = cmp.Or(err, checkObject(p.limits, size)); err != nil {
			return nil, err
		}
	}
	return p.objects.Get(hash)
}

// Close implements objectFiles.
func (p *pack) Close() error {
	err := p.file.Close()
	if p.temporary {
		return errors.Join(err, os.Remove(p.file.Name()))
	}
	return err
}

// unlocked is a file in the form go-git takes. It never locks one that it only reads.
type unlocked struct{ *os.File }

func (unlocked) Lock() error   { return errors.ErrUnsupported }
func (unlocked) Unlock() error { return errors.ErrUnsupported }
