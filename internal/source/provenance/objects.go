package provenance

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
)

// commitTime returns the committer's time of the commit id.
func (r repository) commitTime(id string) (time.Time, error) {
	data, err := r.readObject(plumbing.NewHash(id))
	if err != nil {
		return time.Time{}, fmt.Errorf("reading commit %s: %w", id, err)
	}
	header, _, _ := strings.Cut(string(data), "\n\n")
	for line := range strings.Lines(header) {
		if !strings.HasPrefix(line, "committer ") {
			continue
		}
		var seconds int64
		if _, err := fmt.Sscan(line[strings.LastIndexByte(line, '>')+1:], &seconds); err == nil && seconds >= 0 && seconds <= maxEpoch {
			return time.Unix(seconds, 0).UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("commit %s has no valid committer time", id)
}

// readObject looks in the repository's own store, then in those it borrows from.
// One that is damaged does not hide a good copy in another.
func (r repository) readObject(id plumbing.Hash) ([]byte, error) {
	var damage error
	for _, store := range r.objectStores() {
		for _, read := range []func(string, plumbing.Hash) ([]byte, error){readLoose, readPacked} {
			data, err := read(store, id)
			if err == nil {
				return data, nil
			}
			if !errors.Is(err, plumbing.ErrObjectNotFound) {
				damage = cmp.Or(damage, err)
			}
		}
	}
	return nil, cmp.Or(damage, plumbing.ErrObjectNotFound)
}

// objectStores lists the object directory and its alternates, theirs too.
func (r repository) objectStores() []string {
	stores := []string{filepath.Join(r.common, "objects")}
	for i := 0; i < len(stores); i++ {
		data, _ := os.ReadFile(filepath.Join(stores[i], "info", "alternates")) // most stores have none
		for lines := bufio.NewScanner(bytes.NewReader(data)); lines.Scan(); {
			if line := lines.Text(); line != "" && !strings.HasPrefix(line, "#") {
				store, err := filepath.EvalSymlinks(resolve(stores[i], line))
				if err == nil && !slices.Contains(stores, store) {
					stores = append(stores, store)
				}
			}
		}
	}
	return stores
}

func readLoose(store string, id plumbing.Hash) ([]byte, error) {
	name := id.String()
	f, err := os.Open(filepath.Join(store, name[:2], name[2:]))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, plumbing.ErrObjectNotFound
	} else if err != nil {
		return nil, err
	}
	defer closeReader(f)
	object, err := objfile.NewReader(f)
	if err != nil {
		return nil, err
	}
	defer closeReader(object)
	if _, _, err := object.Header(); err != nil {
		return nil, err
	}
	return io.ReadAll(object)
}
