package tree

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Item is one entry of an Index.
type Item struct {
	Path       string
	Kind       Kind
	Executable bool
	// Data is the bytes of a file or the target of a link. When Load is set it
	// is called instead, on each Read.
	Data []byte
	Load func() ([]byte, error)
}

// Index is a Reader over a flat list, such as an archive or a bucket listing.
// Unlike a Tree it may hold links, and names that could not ship.
type Index struct {
	items map[string]Item
	dirs  map[string][]Entry
}

// NewIndex cleans each path and adds missing parents. It refuses a path that
// leaves the root, a file listed twice, and an entry below a file or link.
func NewIndex(items []Item) (*Index, error) {
	x := &Index{
		items: map[string]Item{".": {Path: ".", Kind: KindDir}},
		dirs:  map[string][]Entry{},
	}
	for _, item := range items {
		if Escapes(item.Path) {
			return nil, fmt.Errorf("path %q leaves its root", item.Path)
		}
		item.Path = path.Clean(item.Path)
		if err := x.add(item); err != nil {
			return nil, err
		}
	}
	for _, entries := range x.dirs {
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	return x, nil
}

func (x *Index) add(item Item) error {
	if old, exists := x.items[item.Path]; exists {
		switch {
		case old.Kind == KindDir && item.Kind == KindDir:
			return nil
		case old.Kind == KindDir || item.Kind == KindDir:
			return fmt.Errorf("path %q is both a file and a directory", item.Path)
		}
		return fmt.Errorf("path %q is listed twice", item.Path)
	}
	parent := path.Dir(item.Path)
	if err := x.add(Item{Path: parent, Kind: KindDir}); err != nil {
		return err
	}
	x.items[item.Path] = item
	x.dirs[parent] = append(x.dirs[parent], Entry{Name: path.Base(item.Path), Kind: item.Kind, Executable: item.Executable})
	return nil
}

// Size returns the number of entries, and the bytes that they hold in memory.
func (x *Index) Size() (entries, bytes int64) {
	for _, item := range x.items {
		bytes += int64(len(item.Data))
	}
	return int64(len(x.items)) - 1, bytes
}

// List implements Reader.
func (x *Index) List(dir string) ([]Entry, error) {
	if item, ok := x.items[dir]; !ok || item.Kind != KindDir {
		return nil, &fs.PathError{Op: "list", Path: dir, Err: fs.ErrNotExist}
	}
	return x.dirs[dir], nil
}

// Read implements Reader.
func (x *Index) Read(name string) ([]byte, error) {
	item, ok := x.items[name]
	switch {
	case !ok || item.Kind != KindFile && item.Kind != KindLink:
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	case item.Load != nil:
		return item.Load()
	}
	return item.Data, nil
}
