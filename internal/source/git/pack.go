package git

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	gitcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/fluxpack/fluxpack/internal/cache"
)

// pack is what a server sent: one file of objects, read on demand.
type pack struct {
	file      *os.File
	temporary bool
	index     *idxfile.MemoryIndex
	objects   *packfile.Packfile
}

// packRecord names the two blobs that hold a pack in the cache.
type packRecord struct {
	Pack  string `json:"pack"`
	Index string `json:"index"`
}

func newPack(file *os.File, index *idxfile.MemoryIndex) *pack {
	objects := packfile.NewPackfileWithCache(index, nil, unlocked{file}, gitcache.NewObjectLRU(cacheSize), 0)
	return &pack{file: file, index: index, objects: objects}
}

// receivePack writes a download to a temporary file and indexes it. Objects are
// filed under the hash of their content, so a server cannot pass off other
// bytes as a commit.
func receivePack(download io.Reader) (*pack, error) {
	file, err := os.CreateTemp("", "fluxpack-git-")
	if err != nil {
		return nil, err
	}
	index, err := fillAndIndex(file, download)
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	p := newPack(file, index)
	p.temporary = true
	return p, nil
}

func fillAndIndex(file *os.File, download io.Reader) (*idxfile.MemoryIndex, error) {
	if n, err := io.Copy(file, download); err != nil {
		return nil, err
	} else if n == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	var index idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(file), &index)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	return index.Index()
}

// recallPack returns the pack that was kept under key, unless a part of it is
// absent or damaged.
func recallPack(c *cache.Cache, key string) (*pack, bool) {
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
	return newPack(file, index), true
}

// keep puts the pack and its index in the cache. The record comes last, so
// that a killed run leaves none that points at nothing.
func (p *pack) keep(c *cache.Cache, key string) error {
	info, err := p.file.Stat()
	if err != nil {
		return err
	}
	var index bytes.Buffer
	if _, err := idxfile.NewEncoder(&index).Encode(p.index); err != nil {
		return err
	}
	var record packRecord
	if record.Pack, err = c.Put(io.NewSectionReader(p.file, 0, info.Size())); err != nil {
		return err
	}
	if record.Index, err = c.Put(&index); err != nil {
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
