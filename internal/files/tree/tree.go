// Package tree holds the files that flow from sources to artifacts.
//
// A Reader is a source, read on demand. A Tree is what was taken from sources:
// an immutable, sorted set of files with no time, owner or link that could make
// two builds differ.
package tree

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
)

// Origin is the file that a person would edit to change a File.
type Origin struct {
	// Source is the name in the config, or "" for the config's own directory.
	Source string
	// Path is relative to the source's root. It is "" for a generated file.
	Path string
}

func (o Origin) String() string {
	switch {
	case o.Path == "":
		return "a generated file"
	case o.Source == "":
		return o.Path
	}
	return fmt.Sprintf("%s (source %s)", o.Path, o.Source)
}

// File is one regular file. Data is shared between trees: never write to it.
type File struct {
	Path       string
	Data       []byte
	Executable bool
	Origin     Origin
}

// Tree is safe for concurrent use. The zero Tree is empty.
type Tree struct {
	files []File   // sorted by Path
	dirs  []string // sorted; every parent and every empty directory, but not "."
}

// New makes a Tree of files, plus directories that exist even when empty. It
// refuses a path that fails CheckPath, one that is used twice, and one that is
// both a file and a directory.
func New(files []File, emptyDirs ...string) (*Tree, error) {
	t := &Tree{files: slices.Clone(files)}
	slices.SortStableFunc(t.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })

	isDir := map[string]bool{".": true}
	addDir := func(dir string) {
		for ; !isDir[dir]; dir = path.Dir(dir) {
			isDir[dir] = true
			t.dirs = append(t.dirs, dir)
		}
	}
	for i, f := range t.files {
		if err := CheckPath(f.Path); err != nil {
			return nil, err
		}
		if i > 0 && t.files[i-1].Path == f.Path {
			return nil, fmt.Errorf("%q comes from both %s and %s", f.Path, t.files[i-1].Origin, f.Origin)
		}
		addDir(path.Dir(f.Path))
	}
	for _, dir := range emptyDirs {
		if dir == "." {
			continue
		}
		if err := CheckPath(dir); err != nil {
			return nil, err
		}
		// In a tar the name gains a slash, and then holds "../".
		if strings.HasSuffix(dir, "..") {
			return nil, fmt.Errorf(`directory %q ends in "..", which Flux refuses to unpack`, dir)
		}
		addDir(dir)
	}
	for _, f := range t.files {
		if isDir[f.Path] {
			return nil, fmt.Errorf("%q is both a directory and a file, from %s", f.Path, f.Origin)
		}
	}
	slices.Sort(t.dirs)
	return t, nil
}

// With returns a copy of t in which files are added, or replace those at the same paths.
func (t *Tree) With(files ...File) (*Tree, error) {
	all := slices.Clone(t.files)
	for _, f := range files {
		if i, found := t.search(f.Path); found {
			all[i] = f
		} else {
			all = append(all, f)
		}
	}
	return New(all, t.dirs...)
}

// Len is the number of files.
func (t *Tree) Len() int { return len(t.files) }

// Files yields every file in the byte order of its path.
func (t *Tree) Files() iter.Seq[File] { return slices.Values(t.files) }

// Dirs yields every directory but the root, in the byte order of its path.
func (t *Tree) Dirs() iter.Seq[string] { return slices.Values(t.dirs) }

// File returns the file at name.
func (t *Tree) File(name string) (File, bool) {
	if i, found := t.search(name); found {
		return t.files[i], true
	}
	return File{}, false
}

// IsDir reports whether name is a directory. The root, ".", always is.
func (t *Tree) IsDir(name string) bool {
	_, found := slices.BinarySearch(t.dirs, name)
	return found || name == "."
}

// Below yields the files at any depth under dir, in order.
func (t *Tree) Below(dir string) iter.Seq[File] {
	if dir == "." {
		return t.Files()
	}
	from, _ := t.search(dir + "/")
	to, _ := t.search(dir + "0") // '0' is the byte after '/'
	return slices.Values(t.files[from:to])
}

func (t *Tree) search(name string) (int, bool) {
	return slices.BinarySearchFunc(t.files, name, func(f File, name string) int {
		return strings.Compare(f.Path, name)
	})
}
