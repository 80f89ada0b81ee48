package output

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/fluxpack/fluxpack/internal/report"
)

// ReplaceFile is os.WriteFile that leaves an earlier regular file whole when the
// disk is full. What cannot be replaced by a rename is written in place: a link,
// a device, a mounted file, or one in a read-only directory.
func ReplaceFile(name string, data []byte) error {
	if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() {
		if err := renameOver(name, data, info.Mode().Perm()); err == nil || report.IsDiskFull(err) {
			return err
		}
	}
	return os.WriteFile(name, data, 0o666)
}

func renameOver(name string, data []byte, mode os.FileMode) error {
	f, err := os.CreateTemp(filepath.Dir(name), OwnPrefix+"file-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(data)
	if err = errors.Join(err, f.Chmod(mode), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), name)
}
