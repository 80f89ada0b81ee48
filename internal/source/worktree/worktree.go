// Package worktree tells where the files that a run has read from a checkout differ from its commit. It compares
// hashes of what is in memory, so it reads no file again, and it never runs git.
package worktree

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/source/git"
)

// Watched is a directory of a checkout, as a tree.Reader that remembers its answers.
type Watched struct {
	files tree.Reader
	// dir is the path from the top of the checkout.
	dir    string
	commit func() (*git.Checkout, error)

	mu       sync.Mutex
	listings map[string][]tree.Entry
	contents map[string][]byte
	// newDirs and newFiles have yet to be compared.
	newDirs, newFiles []string
	suspects          []string
}

// Watch wraps files, which are those of dir in a checkout. commit is not called before Suspects.
func Watch(files tree.Reader, dir string, commit func() (*git.Checkout, error)) *Watched {
	return &Watched{files: files, dir: dir, commit: commit, listings: map[string][]tree.Entry{}, contents: map[string][]byte{}}
}

// List implements tree.Reader.
func (w *Watched) List(dir string) ([]tree.Entry, error) {
	entries, err := w.files.List(dir)
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.listings[dir], w.newDirs = entries, append(w.newDirs, dir)
	}
	return entries, err
}

// Read implements tree.Reader.
func (w *Watched) Read(name string) ([]byte, error) {
	data, err := w.files.Read(name)
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.contents[name], w.newFiles = data, append(w.newFiles, name)
	}
	return data, err
}

// Suspects returns the sorted paths at which the commit would have answered otherwise so far: files that were read, and
// entries that a listing lacks or has in another mode. If there is none, all that was built of them is the commit's.
// A commit that cannot be read has none.
func (w *Watched) Suspects() []string {
	commit, err := w.commit()
	if err != nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var found []string
	for _, dir := range w.newDirs {
		committed, _ := w.committedEntries(commit, dir) // A new directory matters through the files that are read in it.
		for _, e := range committed {
			if now, ok := entryNamed(w.listings[dir], e.Name); !ok || now != e {
				found = append(found, path.Join(dir, e.Name))
			}
		}
	}
	for _, name := range w.newFiles {
		if holds, _ := commit.Holds(path.Join(w.dir, name), w.contents[name]); !holds {
			found = append(found, name)
		}
	}
	w.newDirs, w.newFiles = nil, nil
	if found != nil {
		w.suspects = slices.Compact(slices.Sorted(slices.Values(append(found, w.suspects...))))
	}
	return w.suspects
}

// committedEntries lists a directory of the commit, with the modes that Git does not keep in this work tree taken
// from that. The caller holds w.mu.
func (w *Watched) committedEntries(commit *git.Checkout, dir string) ([]tree.Entry, error) {
	entries, err := commit.List(path.Join(w.dir, dir))
	for i, e := range entries {
		now, ok := entryNamed(w.listings[dir], e.Name)
		switch {
		case !ok:
		case e.Kind == tree.KindLink && now.Kind == tree.KindFile && commit.Config.NoSymlinks:
			entries[i] = now
		case e.Kind != tree.KindFile || commit.Config.NoFileMode:
			entries[i].Executable = now.Executable
		}
	}
	return entries, err
}

func entryNamed(entries []tree.Entry, name string) (tree.Entry, bool) {
	i, found := slices.BinarySearchFunc(entries, name, func(e tree.Entry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return tree.Entry{}, false
	}
	return entries[i], true
}

// Committed returns the directory as a clean checkout would have it. A file that was read, and that Git has merely
// converted, keeps the bytes of the work tree.
func (w *Watched) Committed() tree.Reader { return committed{w} }

type committed struct{ *Watched }

func (c committed) List(dir string) ([]tree.Entry, error) {
	commit, err := c.commit()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, err := c.committedEntries(commit, dir)
	if dir == "." && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func (c committed) Read(name string) ([]byte, error) {
	commit, err := c.commit()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	data, wasRead := c.contents[name]
	c.mu.Unlock()
	name = path.Join(c.dir, name)
	if holds, _ := commit.Holds(name, data); holds && wasRead {
		return data, nil
	}
	return commit.Read(name)
}
