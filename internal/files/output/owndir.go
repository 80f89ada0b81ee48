package output

import (
	"os"
	"path/filepath"
)

// OwnDir is the directory, beside a config, for files that fluxpack makes and that belong in no commit.
const OwnDir = ".fluxpack"

// HideFromGit makes OwnDir ignore itself, if a path that has been written lies in one. A .gitignore that is there stays.
// A failure only leaves the directory for Git to see, so it is not reported.
func HideFromGit(written string) {
	for dir := filepath.Clean(written); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) != OwnDir {
			continue
		}
		if f, err := os.OpenFile(filepath.Join(dir, ".gitignore"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode); err == nil {
			_, _ = f.WriteString("# Made by fluxpack.\n*\n")
			_ = f.Close()
		}
		return
	}
}
