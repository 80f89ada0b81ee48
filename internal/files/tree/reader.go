package tree

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Kind is what a directory entry is.
type Kind int

// The kinds of entry. A Reader reports those that cannot ship as well, so that
// including one is an error and not a silent gap.
const (
	KindFile Kind = iota
	KindDir
	KindLink
	// KindSubmodule is a Git submodule whose content was not fetched.
	KindSubmodule
	// KindSpecial is a device, socket or named pipe.
	KindSpecial
)

// Entry is one name in a directory.
type Entry struct {
	Name       string
	Kind       Kind
	Executable bool
}

// Reader gives the content of a source on demand, so that including one
// directory of a large repository costs that directory alone.
//
// Paths are clean slash paths from the root, ".", and never pass through a
// link: callers resolve links themselves. A path that does not exist gives an
// error that matches fs.ErrNotExist. A Reader is safe for concurrent use.
type Reader interface {
	// List returns the entries of a directory, sorted by name.
	List(dir string) ([]Entry, error)
	// Read returns the bytes of a file or the target of a link. Callers do not
	// write to the result, nor to that of List.
	Read(name string) ([]byte, error)
}

// List makes a Tree a Reader.
func (t *Tree) List(dir string) ([]Entry, error) {
	if !t.IsDir(dir) {
		return nil, &fs.PathError{Op: "list", Path: dir, Err: fs.ErrNotExist}
	}
	prefix := dir + "/"
	if dir == "." {
		prefix = ""
	}
	var entries []Entry
	for f := range t.Below(dir) {
		if name := f.Path[len(prefix):]; !strings.Contains(name, "/") {
			entries = append(entries, Entry{Name: name, Executable: f.Executable})
		}
	}
	first, _ := slices.BinarySearch(t.dirs, prefix)
	for _, sub := range t.dirs[first:] {
		if !strings.HasPrefix(sub, prefix) {
			break
		}
		if !strings.Contains(sub[len(prefix):], "/") {
			entries = append(entries, Entry{Name: path.Base(sub), Kind: KindDir})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Read makes a Tree a Reader.
func (t *Tree) Read(name string) ([]byte, error) {
	f, ok := t.File(name)
	if !ok {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return f.Data, nil
}
