// Package atomicfile replaces files in one step: a reader sees the old content or
// the new, and a failed write leaves the old file whole.
package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/fluxpack/fluxpack/internal/report"
)

// TempPrefix starts the name of a file that is not committed yet. Only a process
// that was killed leaves one behind.
const TempPrefix = ".fluxpack-staging-"

// File is a private temporary file, which Commit gives its final name.
type File struct{ *os.File }

// Create starts a file in dir. The caller must call Discard, which does nothing after Commit.
func Create(dir string) (*File, error) {
	f, err := os.CreateTemp(dir, TempPrefix)
	if err != nil {
		return nil, err
	}
	return &File{File: f}, nil
}

// Commit closes the file and renames it to base, in the same directory. It does
// not flush to disk. After a failure the temporary file remains until Discard.
func (f *File) Commit(base string) error {
	if err := f.Close(); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(filepath.Dir(f.Name()), base))
}

// Discard removes the temporary file, if it is still there.
func (f *File) Discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// Write creates or replaces the file name, with exactly the permissions perm, and
// flushes it to disk first. A link at name is replaced, not followed.
func Write(name string, data []byte, perm fs.FileMode) error {
	return WriteAll(filepath.Dir(name), map[string][]byte{filepath.Base(name): data}, perm)
}

// WriteAll is Write for several files of dir, given by their base names. It writes
// all of them in full before it renames the first, so a full disk changes none.
func WriteAll(dir string, files map[string][]byte, perm fs.FileMode) error {
	staged := map[string]*File{}
	for base, data := range files {
		f, err := Create(dir)
		if err != nil {
			return withName(err, filepath.Join(dir, base))
		}
		defer f.Discard()
		_, err = f.Write(data)
		if err = cmp.Or(err, f.Chmod(perm), f.Sync()); err != nil {
			return withName(err, filepath.Join(dir, base))
		}
		staged[base] = f
	}
	for _, base := range slices.Sorted(maps.Keys(staged)) {
		if err := staged[base].Commit(base); err != nil {
			return err
		}
	}
	return nil
}

// withName makes err name the final file, since the temporary one is gone when anybody looks.
func withName(err error, name string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: pathErr.Op, Path: name, Err: pathErr.Err}
	}
	return err
}

// Overwrite is os.WriteFile for a path that the user named. It replaces a regular
// file in one step and keeps its permissions. What a rename cannot replace is
// written in place: a link, a device, a mounted file, or one in a read-only directory.
func Overwrite(name string, data []byte) error {
	info, err := os.Lstat(name)
	if err == nil && info.Mode().IsRegular() {
		err = Write(name, data, info.Mode().Perm())
		if err == nil || report.IsDiskFull(err) {
			return err
		}
	}
	return os.WriteFile(name, data, 0o666)
}
