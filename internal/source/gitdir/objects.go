package gitdir

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/go-git/go-billy/v5/helper/mount"
	"github.com/go-git/go-billy/v5/helper/polyfill"
	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// Objects returns the repository's own objects, and then those of each alternate.
func (r Repository) Objects(recent cache.Object, options filesystem.Options) []*filesystem.ObjectStorage {
	var stores []*filesystem.ObjectStorage
	for _, dir := range r.objectDirs() {
		// go-git looks for a directory named "objects", and an alternate may have any name.
		files := polyfill.New(mount.New(memfs.New(), "objects", directory(dir)))
		stores = append(stores, filesystem.NewObjectStorageWithOptions(dotgit.New(files), recent, options))
	}
	return stores
}

// Commit reads one commit, without the cost of loading the packs' indexes.
// A damaged copy in one place does not hide a good copy in another.
func (r Repository) Commit(id plumbing.Hash) (*object.Commit, error) {
	for _, dir := range r.objectDirs() {
		if packed, ok := findPacked(dir, id); ok {
			return object.DecodeCommit(nil, packed)
		}
	}
	var damage error
	for _, store := range r.Objects(cache.NewObjectLRUDefault(), filesystem.Options{}) {
		encoded, err := store.EncodedObject(plumbing.CommitObject, id)
		if err == nil {
			return object.DecodeCommit(nil, encoded)
		}
		if !errors.Is(err, plumbing.ErrObjectNotFound) {
			damage = cmp.Or(damage, err)
		}
	}
	return nil, cmp.Or(damage, plumbing.ErrObjectNotFound)
}

// objectDirs lists the object directory, its alternates, and theirs in turn.
func (r Repository) objectDirs() []string {
	dirs := []string{filepath.Join(r.Common, "objects")}
	for i := 0; i < len(dirs); i++ {
		for _, alternate := range pathsIn(filepath.Join(dirs[i], "info", "alternates"), "", dirs[i]) {
			if !slices.Contains(dirs, alternate) {
				dirs = append(dirs, alternate)
			}
		}
	}
	return dirs
}
