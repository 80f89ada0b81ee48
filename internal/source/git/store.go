package git

import (
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/source/gitdir"
)

const (
	// cacheSize bounds the objects that one store keeps in memory.
	cacheSize = 32 * cache.MiByte
	openPacks = 16
)

// store reads objects from disk. Like go-git's storage below it, it is not
// safe for concurrent use.
type store struct {
	parts  []objectFiles
	limits limit.Limits
}

// objectFiles is a repository's object directory, or a pack.
type objectFiles interface {
	EncodedObject(plumbing.ObjectType, plumbing.Hash) (plumbing.EncodedObject, error)
	io.Closer
}

func newStore(repo gitdir.Repository, limits limit.Limits) *store {
	// go-git does not load an object above the threshold, so get can refuse it by its size alone.
	options := filesystem.Options{MaxOpenDescriptors: openPacks, LargeObjectThreshold: limits.Max(limit.UnpackedSize)}
	s := &store{limits: limits}
	for _, part := range repo.Objects(cache.NewObjectLRU(cacheSize), options) {
		s.parts = append(s.parts, part)
	}
	return s
}

func (s *store) get(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	for _, part := range s.parts {
		found, err := part.EncodedObject(plumbing.AnyObject, hash)
		if err == nil {
			return found, checkObject(s.limits, found.Size())
		}
		if !errors.Is(err, plumbing.ErrObjectNotFound) {
			return nil, err
		}
	}
	return nil, plumbing.ErrObjectNotFound
}

func checkObject(limits limit.Limits, size int64) error {
	return limits.Check(limit.UnpackedSize, size, "the object")
}

// blob returns a file's content, and counts its size against the meter read.
func (s *store) blob(hash plumbing.Hash, read *limit.Meter) ([]byte, error) {
	if err := read.Take(0); err != nil {
		return nil, err
	}
	found, err := s.get(hash)
	if err != nil {
		return nil, err
	}
	if found.Type() != plumbing.BlobObject {
		return nil, plumbing.ErrInvalidType
	}
	if err := read.Take(found.Size()); err != nil {
		return nil, err
	}
	content, err := found.Reader()
	if err != nil {
		return nil, err
	}
	data := make([]byte, found.Size())
	_, err = io.ReadFull(content, data)
	return data, errors.Join(err, content.Close())
}

// add hands p to s, to be closed with it, and returns a view of p alone.
func (s *store) add(p *pack) *store {
	s.parts = append(s.parts, p)
	return &store{parts: []objectFiles{p}, limits: p.limits}
}

func (s *store) close() error {
	if s == nil {
		return nil
	}
	var errs []error
	for _, part := range s.parts {
		errs = append(errs, part.Close())
	}
	s.parts = nil
	return errors.Join(errs...)
}
