package output

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockName = OwnPrefix + "lock"
	lockPoll = 20 * time.Millisecond
)

// dirLock lets one run at a time write to a directory. Its file exists only
// while a run holds it.
type dirLock struct {
	file *flock.Flock
	// created lists the directories that were made for it, innermost first.
	created []string
}

// lockDir creates dir if it is missing, and waits for other runs to leave it.
func lockDir(ctx context.Context, dir string) (*dirLock, error) {
	l := &dirLock{file: flock.New(filepath.Join(dir, lockName), flock.SetPermissions(fileMode))}
	for {
		held, err := l.acquire(ctx, dir)
		if err != nil {
			l.removeCreated()
			return nil, err
		}
		if held {
			return l, nil
		}
	}
}

// acquire reports false when the run that it waited for removed the lock's file,
// or the directory, on its way out. A lock on that file would exclude nobody.
func (l *dirLock) acquire(ctx context.Context, dir string) (bool, error) {
	if absent := missing(dir); len(absent) > len(l.created) {
		l.created = absent
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return false, err
	}
	if _, err := l.file.TryLockContext(ctx, lockPoll); err != nil {
		if errors.Is(err, fs.ErrNotExist) && len(missing(dir)) > 0 {
			return false, nil
		}
		return false, err
	}
	locked, err := l.file.Stat()
	if err != nil {
		return false, errors.Join(err, l.file.Unlock())
	}
	if current, err := os.Stat(l.file.Path()); err != nil || !os.SameFile(locked, current) {
		return false, l.file.Unlock()
	}
	return true, nil
}

// release unlocks the directory. After a failure it also removes the directories
// that lockDir made. A lock file that stays behind is harmless.
func (l *dirLock) release(failed bool) {
	// Unix must remove the file while it is held. Windows refuses to remove an open
	// file, so there the last run to close it does.
	removeErr := os.Remove(l.file.Path())
	_ = l.file.Unlock()
	if removeErr != nil && !errors.Is(removeErr, fs.ErrNotExist) {
		_ = os.Remove(l.file.Path())
	}
	if failed {
		l.removeCreated()
	}
}

func (l *dirLock) removeCreated() {
	for _, dir := range l.created {
		_ = os.Remove(dir) // fails, as it should, if another run has written there
	}
}

// missing returns dir and its parents for as long as they do not exist.
func missing(dir string) []string {
	var dirs []string
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dirs = append(dirs, dir)
	}
	return dirs
}
