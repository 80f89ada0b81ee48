package output

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

const stagePrefix = OwnPrefix + "stage-"

// Transaction changes one directory in steps that can be undone. Its paths are
// slash paths from that directory, and cannot leave it. It is not safe for concurrent use.
type Transaction struct {
	root *os.Root
	// createdDir says that the directory did not exist before this run.
	createdDir bool
	stage      string
	temps      int
	// undo reverts the steps so far, last first. No step needs free disk space.
	undo []func() error
}

// Transact creates and locks dir, and calls change. If that fails, dir is put
// back as it was.
func Transact(ctx context.Context, dir string, change func(*Transaction) error) (err error) {
	defer func() {
		if _, explained := errors.AsType[*report.Error](err); err != nil && !explained {
			failure := report.Errorf(report.RuleOutput, report.Place{}, "writing to %s: %w", dir, err)
			if ctx.Err() == nil {
				failure.Remedy, failure.Cause = report.WriteRemedy(err, OtherDirectory), report.CauseDestination
			}
			err = failure
		}
	}()
	lock, err := lockDir(ctx, dir)
	if err != nil {
		return withoutOwnName(err)
	}
	defer func() { lock.release(err != nil) }()

	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // a directory handle has nothing to flush

	tx := &Transaction{root: root, createdDir: len(lock.created) > 0, stage: stagePrefix + rand.Text()[:8]}
	if err := root.Mkdir(tx.stage, dirMode); err != nil {
		return withoutOwnName(err)
	}
	if err := change(tx); err != nil {
		return errors.Join(withoutOwnName(err), tx.rollBack())
	}
	tx.sweep()
	return nil
}

// withoutOwnName drops the name of a lock or a staging file, which is gone by the time anybody looks.
func withoutOwnName(err error) error {
	pathErr, ok := err.(*fs.PathError) //nolint:errorlint // unwrapping would drop the text of a wrapper
	if ok && strings.Contains(pathErr.Path, OwnPrefix) {
		return pathErr.Err
	}
	return err
}

func (tx *Transaction) rollBack() error {
	for _, undo := range slices.Backward(tx.undo) {
		if err := undo(); err != nil {
			return fmt.Errorf("the earlier output could not be put back, and part of it is in %s: %w", tx.stage, err)
		}
	}
	return tx.root.RemoveAll(tx.stage)
}

// sweep removes the staging directory, and those of runs that were killed: under
// the lock no other is in use. The output is complete by now, so what cannot be
// removed is left for the next run.
func (tx *Transaction) sweep() {
	entries, _ := fs.ReadDir(tx.root.FS(), ".")
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), stagePrefix) {
			_ = tx.root.RemoveAll(e.Name())
		}
	}
}

// FS reads the directory as it is now.
func (tx *Transaction) FS() fs.FS { return tx.root.FS() }

// temp returns an unused path in the staging directory.
func (tx *Transaction) temp() string {
	tx.temps++
	return path.Join(tx.stage, strconv.Itoa(tx.temps))
}

// move renames a file or directory to a path where there is nothing.
func (tx *Transaction) move(from, to string) error {
	if _, err := tx.root.Lstat(to); err == nil {
		return &fs.PathError{Op: "create", Path: to, Err: fs.ErrExist}
	}
	if err := tx.root.Rename(from, to); err != nil {
		return err
	}
	tx.undo = append(tx.undo, func() error { return tx.root.Rename(to, from) })
	return nil
}

// Discard removes name, if it exists, by moving it to the staging directory.
func (tx *Transaction) Discard(name string) error {
	if err := tx.move(name, tx.temp()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Mkdir creates a directory unless it exists.
func (tx *Transaction) Mkdir(name string) error {
	err := tx.root.Mkdir(name, dirMode)
	switch {
	case err == nil:
		tx.undo = append(tx.undo, func() error { return tx.root.Remove(name) })
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	return nil
}

// PutFile gives name the content data. Readers see the old file or the new one,
// never a part or a gap.
func (tx *Transaction) PutFile(name string, data []byte) error {
	old, err := tx.root.ReadFile(name)
	exists := err == nil
	switch {
	case exists && bytes.Equal(old, data):
		return nil
	case !exists && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	staged := tx.temp()
	if err := tx.create(staged, data, fileMode); err != nil {
		return err
	}
	if !exists {
		return tx.move(staged, name)
	}
	backup := tx.temp()
	if err := tx.create(backup, old, fileMode); err != nil {
		return err
	}
	if err := tx.root.Rename(staged, name); err != nil {
		return err
	}
	tx.undo = append(tx.undo, func() error { return tx.root.Rename(backup, name) })
	return nil
}

// create writes a file that must not exist yet.
func (tx *Transaction) create(name string, data []byte, mode fs.FileMode) error {
	f, err := tx.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Close())
}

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
		return report.Errorf(report.RuleOutput, report.Place{},
			"this file system cannot tell %q from another path that differs only in case or accents", name).
			Fix("rename one of them, or write to a case-sensitive file system")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", name, pathErr.Err)
	}
	return err
}
