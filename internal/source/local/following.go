package local

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// Following reads dir and shows each link as its target, wherever that lies. It
// is for a directory that the user named and vouched for, never for fetched content.
//
// A link that dangles, loops or leads into a .git directory stays a link, which
// is an error only if it is included.
func Following(dir string, limits limit.Limits) tree.Reader { return following{dir, newBudget(limits)} }

type following struct {
	dir string
	budget
}

func (f following) path(name string) string {
	return filepath.Join(f.dir, filepath.FromSlash(name))
}

func (f following) List(dir string) ([]tree.Entry, error) {
	found, err := os.ReadDir(f.path(dir))
	if err != nil {
		return nil, err
	}
	if err := f.limits.Check(limit.Files, int64(len(found)), "the directory"); err != nil {
		return nil, err
	}
	entries := make([]tree.Entry, len(found))
	for i, e := range found {
		info, err := f.stat(path.Join(dir, e.Name()))
		if err != nil {
			return nil, err
		}
		entries[i] = entryOf(e.Name(), info.Mode())
	}
	return entries, nil
}

func (f following) Read(name string) ([]byte, error) {
	info, err := f.stat(name)
	if err != nil {
		return nil, err
	}
	if kindOf(info.Mode()) == tree.KindLink {
		target, err := os.Readlink(f.path(name))
		return []byte(filepath.ToSlash(target)), err
	}
	if !info.Mode().IsRegular() { // a named pipe would block, and a device may never end
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	if err := f.read.Take(info.Size()); err != nil {
		return nil, err
	}
	return os.ReadFile(f.path(name))
}

// stat describes name's target, or name itself where that must not be followed.
func (f following) stat(name string) (os.FileInfo, error) {
	self, err := os.Lstat(f.path(name))
	if err != nil || kindOf(self.Mode()) != tree.KindLink {
		return self, err
	}
	if target, ok := f.target(name); ok {
		return target, nil
	}
	return self, nil
}

func (f following) target(link string) (os.FileInfo, bool) {
	resolved, err := filepath.EvalSymlinks(f.path(link))
	if err != nil || slices.Contains(strings.Split(filepath.ToSlash(resolved), "/"), ".git") {
		return nil, false
	}
	target, err := os.Stat(resolved)
	if err != nil {
		return nil, false
	}
	for dir := link; dir != "."; {
		dir = path.Dir(dir)
		if above, err := os.Stat(f.path(dir)); err == nil && os.SameFile(above, target) {
			return nil, false
		}
	}
	return target, true
}
