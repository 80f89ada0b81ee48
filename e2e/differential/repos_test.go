package differential_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

const repositories = "../../../shared/data/repos"

func TestEveryDirectoryOfRealRepositories(t *testing.T) {
	entries, err := os.ReadDir(repositories)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("SKIPPED: there is no test data in %s", repositories)
	}
	must(t, err)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			files, dirs := readRepository(t, os.DirFS(filepath.Join(repositories, entry.Name())))
			var built, total int
			for _, dir := range dirs {
				t.Run(dir, func(t *testing.T) {
					if objects, _ := compare(t, input{files: files, dir: dir, spec: "{}"}); len(objects) > 0 {
						built++
						total += len(objects)
					}
				})
			}
			t.Logf("%d of %d directories build, to %d objects", built, len(dirs), total)
			if built == 0 {
				t.Error("no directory builds, so no object was compared")
			}
		})
	}
}

func readRepository(t *testing.T, root fs.FS) (files map[string]string, dirs []string) {
	t.Helper()
	files = map[string]string{}
	must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			dirs = append(dirs, name)
			return nil
		}
		data, err := fs.ReadFile(root, name)
		files[name] = string(data)
		return err
	}))
	return files, dirs
}
