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
	own    tree.Reader
	mounts map[string]tree.Reader // by path
}

func (m *mounted) List(dir string) ([]tree.Entry, error) {
	if sub, rest, ok := m.mountOf(dir); ok {
		entries, err := sub.List(rest)
		return entries, renamed(err, dir)
	}
	entries, err := m.own.List(dir)
	entries = slices.Clone(entries)
	for i, e := range entries {
		if e.Kind == tree.KindSubmodule && m.mounts[path.Join(dir, e.Name)] != nil {
			entries[i].Kind = tree.KindDir
		}
	}
	return entries, err
}

func (m *mounted) Read(name string) ([]byte, error) {
	if sub, rest, ok := m.mountOf(name); ok {
		data, err := sub.Read(rest)
		return data, renamed(err, name)
	}
	return m.own.Read(name)
}

// mountOf returns the submodule that holds name, and the path within it.
func (m *mounted) mountOf(name string) (sub tree.Reader, rest string, ok bool) {
	for dir := name; dir != "." && dir != "/"; dir = path.Dir(dir) {
		if sub, ok := m.mounts[dir]; ok {
			return sub, tree.Rel(dir, name), true
		}
	}
	return nil, "", false
}

// renamed makes a submodule's error about a path name the whole path.
func renamed(err error, name string) error {
	if absent, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: absent.Op, Path: name, Err: absent.Err}
	}
	return err
}
