package builder

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// mount is where kustomize sees the tree. At "/", a path that climbs above the
// root would wrap around to it.
const mount = "/fluxpack-artifact"

// treeFS is a read-only file system over a Tree, with some files replaced. It
// supports the calls that a build makes.
type treeFS struct {
	tree    *tree.Tree
	overlay map[string][]byte
}

var _ filesys.FileSystem = treeFS{}

func (f treeFS) with(files map[string][]byte) treeFS {
	f.overlay = maps.Clone(f.overlay)
	maps.Copy(f.overlay, files)
	return f
}

func (f treeFS) read(name string) ([]byte, bool) {
	if data, ok := f.overlay[name]; ok {
		return data, true
	}
	file, ok := f.tree.File(name)
	return file.Data, ok
}

func (f treeFS) has(name string) bool {
	_, ok := f.read(name)
	return ok || f.tree.IsDir(name)
}

// unmount turns a path of kustomize's into one of the tree.
func unmount(name string) (string, bool) {
	name = path.Clean(filepath.ToSlash(name))
	if name == mount {
		return ".", true
	}
	return strings.CutPrefix(name, mount+"/")
}

func (f treeFS) ReadFile(name string) ([]byte, error) {
	if rel, inside := unmount(name); inside {
		if data, ok := f.read(rel); ok {
			return data, nil
		}
	}
	return nil, fs.ErrNotExist
}

func (f treeFS) IsDir(name string) bool {
	rel, inside := unmount(name)
	return inside && (f.tree.IsDir(rel) || f.overlay[path.Join(rel, "kustomization.yaml")] != nil)
}

func (f treeFS) Exists(name string) bool {
	rel, inside := unmount(name)
	return inside && f.has(rel)
}

func (f treeFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = filepath.Clean(name)
	switch {
	case f.IsDir(name):
		return filesys.ConfirmedDir(name), "", nil
	case f.Exists(name):
		return filesys.ConfirmedDir(filepath.Dir(name)), filepath.Base(name), nil
	}
	return "", "", fs.ErrNotExist
}

func (treeFS) Create(string) (filesys.File, error)  { return nil, fs.ErrPermission }
func (treeFS) Mkdir(string) error                   { return fs.ErrPermission }
func (treeFS) MkdirAll(string) error                { return fs.ErrPermission }
func (treeFS) RemoveAll(string) error               { return fs.ErrPermission }
func (treeFS) WriteFile(string, []byte) error       { return fs.ErrPermission }
func (treeFS) Open(string) (filesys.File, error)    { return nil, errors.ErrUnsupported }
func (treeFS) ReadDir(string) ([]string, error)     { return nil, errors.ErrUnsupported }
func (treeFS) Glob(string) ([]string, error)        { return nil, errors.ErrUnsupported }
func (treeFS) Walk(string, filepath.WalkFunc) error { return errors.ErrUnsupported }
