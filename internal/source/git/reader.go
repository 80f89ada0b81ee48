package git

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// reader serves the tree of one commit. It remembers the directories that were
// visited, but no file's content.
type reader struct {
	name string // of the repository
	root plumbing.Hash
	// read counts a blob once for each path that it is read at.
	read *limit.Meter

	mu      sync.Mutex
	objects *store
	dirs    map[string]*directory
	// trees lets the paths that have one tree share it.
	trees map[plumbing.Hash]*directory
}

type directory struct {
	entries []tree.Entry    // sorted by name
	hashes  []plumbing.Hash // of each entry
}

func (r *reader) List(name string) ([]tree.Entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	dir, err := r.directory(name)
	if err != nil {
		return nil, r.failure("list", name, err)
	}
	return dir.entries, nil
}

func (r *reader) Read(name string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hash, err := r.find(name, tree.KindFile, tree.KindLink)
	if err != nil {
		return nil, r.failure("read", name, err)
	}
	data, err := r.objects.blob(hash, r.read)
	if err != nil {
		return nil, r.failure("read", name, err)
	}
	return data, nil
}

// errAbsent is for a path that the commit does not have. A path that it has, but
// whose object is missing, gives plumbing.ErrObjectNotFound.
var errAbsent = errors.New("not in the commit")

func (r *reader) failure(op, name string, err error) error {
	if errors.Is(err, errAbsent) {
		return &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	failure := unreadable(r.name, fmt.Errorf("%s: %w", name, err))
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return failure.Fix("clone it again without --filter, or use the address of its server")
	}
	return failure
}

// find returns the object at name, which counts as absent unless it is one of kinds.
func (r *reader) find(name string, kinds ...tree.Kind) (plumbing.Hash, error) {
	if name == "." || tree.Escapes(name) {
		return plumbing.ZeroHash, errAbsent
	}
	parent, err := r.directory(path.Dir(name))
	if err != nil {
		return plumbing.ZeroHash, err
	}
	i, found := slices.BinarySearchFunc(parent.entries, path.Base(name), func(e tree.Entry, base string) int {
		return strings.Compare(e.Name, base)
	})
	if !found || !slices.Contains(kinds, parent.entries[i].Kind) {
		return plumbing.ZeroHash, errAbsent
	}
	return parent.hashes[i], nil
}

func (r *reader) directory(name string) (_ *directory, err error) {
	if dir, ok := r.dirs[name]; ok {
		return dir, nil
	}
	hash := r.root
	if name != "." {
		if hash, err = r.find(name, tree.KindDir); err != nil {
			return nil, err
		}
	}
	if r.trees[hash] == nil {
		encoded, err := r.objects.get(hash)
		if err != nil {
			return nil, err
		}
		if r.trees[hash], err = decodeDirectory(encoded); err != nil {
			return nil, err
		}
	}
	r.dirs[name] = r.trees[hash]
	return r.dirs[name], nil
}

// decodeDirectory refuses names that Git's format can hold but no file system can.
func decodeDirectory(encoded plumbing.EncodedObject) (*directory, error) {
	var t object.Tree
	if err := t.Decode(encoded); err != nil {
		return nil, err
	}
	// Git sorts a directory as if its name ended in a slash.
	slices.SortFunc(t.Entries, func(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) })
	dir := &directory{}
	for i, e := range t.Entries {
		switch {
		case e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/"):
			return nil, fmt.Errorf("the tree has an entry named %q", e.Name)
		case i > 0 && t.Entries[i-1].Name == e.Name:
			return nil, fmt.Errorf("the tree has two entries named %q", e.Name)
		}
		dir.entries = append(dir.entries, tree.Entry{Name: e.Name, Kind: kindOf(e.Mode), Executable: e.Mode == filemode.Executable})
		dir.hashes = append(dir.hashes, e.Hash)
	}
	return dir, nil
}

func kindOf(mode filemode.FileMode) tree.Kind {
	switch mode {
	case filemode.Dir:
		return tree.KindDir
	case filemode.Symlink:
		return tree.KindLink
	case filemode.Submodule:
		return tree.KindSubmodule
	default:
		return tree.KindFile
	}
}
