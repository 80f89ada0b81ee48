package local

import (
	"os"
	"slices"
	"sync"
)

// maxIdleDirs exceeds the number of files that are read at once.
const maxIdleDirs = 64

// dirs keeps the directories that were used last open. An os.Root opens every
// directory on the way to a file, which costs more than reading a manifest.
type dirs struct {
	root *os.Root

	mu   sync.Mutex
	idle []openDir // the most recent last
}

type openDir struct {
	*os.Root
	path string
}

// take returns a directory for the caller alone, who hands it to release.
func (d *dirs) take(path string) (openDir, error) {
	d.mu.Lock()
	if i := slices.IndexFunc(d.idle, func(dir openDir) bool { return dir.path == path }); i >= 0 {
		defer d.mu.Unlock()
		dir := d.idle[i]
		d.idle = slices.Delete(d.idle, i, i+1)
		return dir, nil
	}
	d.mu.Unlock()
	// The final dot makes the last name open as a directory, which a named pipe refuses.
	root, err := d.root.OpenRoot(path + "/.")
	return openDir{root, path}, err
}

func (d *dirs) release(dir openDir) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.idle = append(d.idle, dir)
	if len(d.idle) > maxIdleDirs {
		_ = d.idle[0].Close()
		d.idle = slices.Delete(d.idle, 0, 1)
	}
}

func (d *dirs) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, dir := range d.idle {
		_ = dir.Close()
	}
	d.idle = nil
	return d.root.Close()
}
