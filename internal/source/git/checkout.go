package git

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // Git names its objects by it
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/gitdir"
)

// Checkout is the commit of a work tree, as a tree.Reader to hold the work tree against. It reads this host alone:
// a submodule is a directory with the files of its pinned commit, or an empty one if it is not checked out.
type Checkout struct {
	// Config says what the work tree cannot record.
	Config gitdir.Config

	repo  *disk
	files *reader

	mu     sync.Mutex
	nested map[string]*Checkout
}

// OpenCheckout opens a commit of the work tree at root.
func OpenCheckout(root, commit string, limits limit.Limits) (*Checkout, error) {
	repo := &disk{dir: root, limits: limits}
	d := &Driver{env: driver.Env{Limits: limits}, repo: repo, name: root}
	files, err := d.files(context.Background(), driver.Pin{Commit: commit})
	if err != nil {
		return nil, errors.Join(err, repo.close())
	}
	config, _ := repo.repo.Config() // Git's defaults stand for what cannot be read.
	return &Checkout{Config: config, repo: repo, files: files, nested: map[string]*Checkout{}}, nil
}

// Close releases the open files of the repository and of its submodules.
func (c *Checkout) Close() error {
	errs := []error{c.repo.close()}
	for _, sub := range c.nested {
		errs = append(errs, sub.Close())
	}
	return errors.Join(errs...)
}

// errNotCheckedOut is for a directory in a submodule that has no repository.
var errNotCheckedOut = fmt.Errorf("the submodule is not checked out: %w", fs.ErrNotExist)

// holder returns the innermost repository that holds a directory, and the directory's path in that.
func (c *Checkout) holder(dir string) (*Checkout, string, error) {
	at := "."
	for segment := range strings.SplitSeq(dir, "/") {
		at = path.Join(at, segment)
		commit, err := c.files.object(at, tree.KindSubmodule)
		if err != nil {
			continue
		}
		sub, err := c.submodule(at, commit)
		if err != nil {
			return nil, "", err
		}
		return sub.holder(tree.Rel(at, dir))
	}
	return c, dir, nil
}

func (c *Checkout) submodule(dir string, commit plumbing.Hash) (*Checkout, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sub := c.nested[dir]; sub != nil {
		return sub, nil
	}
	root := filepath.Join(c.repo.dir, filepath.FromSlash(dir))
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		return nil, errNotCheckedOut
	}
	sub, err := OpenCheckout(root, commit.String(), c.repo.limits)
	if err == nil {
		c.nested[dir] = sub
	}
	return sub, err
}

// List implements tree.Reader.
func (c *Checkout) List(dir string) ([]tree.Entry, error) {
	in, dir, err := c.holder(dir)
	if errors.Is(err, errNotCheckedOut) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := in.files.List(dir)
	entries = slices.Clone(entries)
	for i, e := range entries {
		if e.Kind == tree.KindSubmodule {
			entries[i].Kind = tree.KindDir
		}
	}
	return entries, err
}

// Read implements tree.Reader.
func (c *Checkout) Read(name string) ([]byte, error) {
	in, dir, err := c.holder(path.Dir(name))
	if err != nil {
		return nil, err
	}
	return in.files.Read(path.Join(dir, path.Base(name)))
}

// Holds reports whether data is what Git may check out for the file or link at name: the committed bytes, those with
// CRLF line ends, or the content that a Git LFS pointer stands for. A name that the commit lacks is no error.
func (c *Checkout) Holds(name string, data []byte) (bool, error) {
	in, dir, err := c.holder(path.Dir(name))
	var blob plumbing.Hash
	name = path.Join(dir, path.Base(name))
	if err == nil {
		blob, err = in.files.object(name, tree.KindFile, tree.KindLink)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case blob == blobHash(data), blob == blobHash(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))):
		return true, nil
	}
	pointer := fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256(data), len(data))
	return blob == blobHash(pointer), nil
}

// blobHash spares the collision detection of go-git's hash, which is several times slower.
func blobHash(data []byte) plumbing.Hash {
	h := sha1.New() //nolint:gosec // see the import
	_, _ = fmt.Fprintf(h, "blob %d\x00", len(data))
	_, _ = h.Write(data)
	return plumbing.Hash(h.Sum(nil))
}

// object is find for callers that do not hold the lock.
func (r *reader) object(name string, kinds ...tree.Kind) (plumbing.Hash, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hash, err := r.find(name, kinds...)
	if err != nil {
		return hash, r.failure("find", name, err)
	}
	return hash, nil
}
