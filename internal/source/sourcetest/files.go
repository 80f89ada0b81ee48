package sourcetest

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// File is anything in a source but a directory.
type File struct {
	// Data is the content of a file or the target of a link.
	Data       string
	Kind       tree.Kind
	Executable bool
}

// Files maps slash paths to files.
type Files map[string]File

// Write creates the files and links below dir.
func (files Files) Write(t testing.TB, dir string) {
	t.Helper()
	for name, f := range files {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		switch {
		case f.Kind == tree.KindLink:
			must(t, os.Symlink(f.Data, name))
		case f.Executable:
			must(t, os.WriteFile(name, []byte(f.Data), 0o755))
		default:
			must(t, os.WriteFile(name, []byte(f.Data), 0o644))
		}
	}
}

// ReadAll returns what r holds, and checks that its listings are sorted. It
// does not stop the test, so any goroutine may call it.
func ReadAll(t testing.TB, r tree.Reader) Files {
	t.Helper()
	files := Files{}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := r.List(dirs[0])
		if err != nil {
			t.Errorf("List(%q): %v", dirs[0], err)
		}
		if !slices.IsSortedFunc(entries, func(a, b tree.Entry) int { return strings.Compare(a.Name, b.Name) }) {
			t.Errorf("List(%q) is not sorted: %v", dirs[0], entries)
		}
		for _, e := range entries {
			name := path.Join(dirs[0], e.Name)
			if e.Kind == tree.KindDir {
				dirs = append(dirs, name)
				continue
			}
			var data []byte
			if e.Kind == tree.KindFile || e.Kind == tree.KindLink {
				if data, err = r.Read(name); err != nil {
					t.Errorf("Read(%q): %v", name, err)
				}
			}
			files[name] = File{Data: string(data), Kind: e.Kind, Executable: e.Executable}
		}
	}
	return files
}
