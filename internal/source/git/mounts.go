package git

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// mounted is a commit with the trees of its submodules in place.
type mounted struct {
	own *reader
	// isMounted reports whether a path is a submodule that appears as a directory.
	isMounted func(dir string) bool
	// open returns the files of a mounted submodule.
	open func(dir string) (tree.Reader, error)
}

func (m *mounted) List(dir string) ([]tree.Entry, error) {
	if at, ok := m.mountOf(dir); ok {
		sub, err := m.open(at)
		if err != nil {
			return nil, err
		}
		entries, err := sub.List(tree.Rel(at, dir))
		return entries, renamed(err, dir)
	}
	entries, err := m.own.List(dir)
	entries = slices.Clone(entries)
	for i, e := range entries {
		if e.Kind == tree.KindSubmodule && m.isMounted(path.Join(dir, e.Name)) {
			entries[i].Kind = tree.KindDir
		}
	}
	return entries, err
}

func (m *mounted) Read(name string) ([]byte, error) {
	at, ok := m.mountOf(name)
	if !ok {
		return m.own.Read(name)
	}
	sub, err := m.open(at)
	if err != nil {
		return nil, err
	}
	data, err := sub.Read(tree.Rel(at, name))
	return data, renamed(err, name)
}

// mountOf returns the path of the mounted submodule that is name, or holds it.
func (m *mounted) mountOf(name string) (string, bool) {
	for dir := name; dir != "." && dir != "/"; dir = path.Dir(dir) {
		if m.isMounted(dir) {
			return dir, true
		}
	}
	return "", false
}

// renamed makes a submodule's error about a path name the whole path.
func renamed(err error, name string) error {
	if absent, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: absent.Op, Path: name, Err: absent.Err}
	}
	return err
}
