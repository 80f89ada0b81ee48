package git

import (
	"errors"
	"io"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

const (
	// cacheSize bounds the objects that one store keeps in memory.
	cacheSize = 32 * cache.MiByte
	openPacks = 16
)

// store reads objects from disk. Like go-git's storage below it, it is not
// safe for concurrent use.
type store struct {
	parts []objectFiles
}

// objectFiles is a repository's object directory, or a pack.
type objectFiles interface {
	EncodedObject(plumbing.ObjectType, plumbing.Hash) (plumbing.EncodedObject, error)
	io.Closer
}

// newStore reads from the "objects" directory of each of gitDirs, in order.
func newStore(gitDirs ...string) *store {
	s, recent := &store{}, cache.NewObjectLRU(cacheSize)
	for _, dir := range gitDirs {
		options := filesystem.Options{MaxOpenDescriptors: openPacks}
		s.parts = append(s.parts, filesystem.NewObjectStorageWithOptions(dotgit.New(osfs.New(dir)), recent, options))
	}
	return s
}

func (s *store) get(hash plumbing.Hash) (plumbing.EncodedObject, error) {
	for _, part := range s.parts {
		if found, err := part.EncodedObject(plumbing.AnyObject, hash); !errors.Is(err, plumbing.ErrObjectNotFound) {
			return found, err
		}
	}
	return nil, plumbing.ErrObjectNotFound
}

func (s *store) blob(hash plumbing.Hash) ([]byte, error) {
	found, err := s.get(hash)
	if err != nil {
		return nil, err
	}
	if found.Type() != plumbing.BlobObject {
		return nil, plumbing.ErrInvalidType
	}
	content, err := found.Reader()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(content)
	return data, errors.Join(err, content.Close())
}

// add hands p to s, to be closed with it, and returns a view of p alone.
func (s *store) add(p *pack) *store {
	s.parts = append(s.parts, p)
	return &store{parts: []objectFiles{p}}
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
