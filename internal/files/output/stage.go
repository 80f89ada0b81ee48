package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// stageTree writes files to a new directory in the staging area and returns it.
// Every entry is created exclusively: on a file system that ignores case, two
// paths of a Tree can be one file.
func (tx *Transaction) stageTree(ctx context.Context, files *tree.Tree) (string, error) {
	staged := tx.temp()
	if err := tx.root.Mkdir(staged, dirMode); err != nil {
		return "", err
	}
	add := func(name string, create func(at string) error) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := filepath.Localize(name); err != nil {
			return fmt.Errorf("%q is not a valid file name on this system", name)
		}
		return stageError(name, create(path.Join(staged, name)))
	}
	for dir := range files.Dirs() {
		if err := add(dir, func(at string) error { return tx.root.Mkdir(at, dirMode) }); err != nil {
			return "", err
		}
	}
	for f := range files.Files() {
		mode := fs.FileMode(fileMode)
		if f.Executable {
			mode = execMode
		}
		if err := add(f.Path, func(at string) error { return tx.create(at, f.Data, mode) }); err != nil {
			return "", err
		}
	}
	return staged, nil
}

// stageError names the path that the user knows in place of the staged one.
func stageError(name string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return report.Errorf(report.RuleOutput, report.Place{}, "this file system cannot tell %q from another path that differs only in case or accents", name).
			Fix("rename one of them, or write to a case-sensitive file system")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", name, pathErr.Err)
	}
	return err
}
