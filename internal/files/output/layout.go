package output

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	layoutFile    = "oci-layout"
	layoutVersion = "1.0.0"
	indexFile     = "index.json"
	blobsDir      = "blobs"
)

// WriteLayout adds artifacts to the OCI image layout in dir, each under its name.
// Other names in the layout are kept, and blobs that only the replaced manifests
// used are removed. It refuses a directory that holds anything but a layout.
// Concurrent runs take turns.
func WriteLayout(ctx context.Context, dir string, artifacts []Named) error {
	if err := checkNames(artifacts); err != nil {
		return err
	}
	return UpdateLayout(ctx, dir, func(u *LayoutUpdate) error {
		for _, a := range artifacts {
			manifest := a.Artifact.Manifest
			for _, blob := range []pack.Blob{a.Artifact.Config, a.Artifact.Layer, manifest} {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := u.PutBlob(blob.Digest, blob.Data); err != nil {
					return err
				}
			}
			u.Set(Entry{
				MediaType: manifest.MediaType, Digest: manifest.Digest, Size: int64(len(manifest.Data)),
				Annotations: map[string]string{RefNameAnnotation: a.Name},
			})
		}
		return nil
	})
}

// LayoutUpdate is a change to a layout in progress. It is safe for concurrent use.
type LayoutUpdate struct {
	// Before has the entries from before the change.
	Before *Layout

	mu      sync.Mutex
	tx      *transaction
	written map[string]bool
	entries []Entry
}

// PutBlob stores data, whose digest is given.
func (u *LayoutUpdate) PutBlob(digest string, data []byte) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.written[digest] {
		return nil
	}
	u.written[digest] = true
	return withoutOwnName(u.tx.putFile(blobPath(digest), data))
}

// Set adds an entry to the index, in place of the one with the same name.
func (u *LayoutUpdate) Set(e Entry) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.entries = append(u.entries, e)
}

// UpdateLayout applies all of change to the layout in dir, or none of it, on
// the terms of WriteLayout. Other runs wait until it is done.
func UpdateLayout(ctx context.Context, dir string, change func(*LayoutUpdate) error) error {
	return transact(ctx, dir, func(tx *transaction) error {
		index, err := tx.openLayout()
		if err != nil {
			return err
		}
		for _, dir := range []string{blobsDir, path.Join(blobsDir, "sha256")} {
			if err := tx.mkdir(dir); err != nil {
				return err
			}
		}
		u := &LayoutUpdate{Before: newLayout(dir, index), tx: tx, written: map[string]bool{}}
		if err := change(u); err != nil {
			return err
		}
		replaced, err := index.set(u.entries)
		if err != nil {
			return err
		}
		data, err := index.encode()
		if err != nil {
			return err
		}
		// The index changes after the blobs that it gains and before those that it
		// loses, so it is valid at whatever point the process is killed.
		if err := tx.putFile(indexFile, data); err != nil {
			return err
		}
		for _, blob := range tx.orphans(replaced, index.digests()) {
			if err := tx.discard(blob); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// openLayout returns the index of the layout, which it starts in an empty directory.
func (tx *transaction) openLayout() (*layoutIndex, error) {
	isNew, err := checkLayout(tx.root)
	if err != nil {
		return nil, err
	}
	data, err := tx.root.ReadFile(indexFile)
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte(emptyIndex)
	} else if err != nil {
		return nil, err
	}
	index, err := parseIndex(data)
	if err != nil {
		return nil, report.Errorf(report.RuleOutput, report.Place{File: filepath.Join(tx.root.Name(), indexFile)}, "the layout's index is damaged: %w", err).
			Fix("remove the layout, or choose another directory")
	}
	if err := tx.record(wholeDir); err != nil {
		return nil, err
	}
	if isNew {
		err = tx.putFile(layoutFile, []byte(`{"imageLayoutVersion":"`+layoutVersion+`"}`))
	}
	return index, err
}

func checkLayout(root *os.Root) (isNew bool, _ error) {
	const remedy = "choose a new or empty directory for the layout"
	data, err := root.ReadFile(layoutFile)
	if err == nil {
		var header struct {
			Version string `json:"imageLayoutVersion"`
		}
		if json.Unmarshal(data, &header) != nil || header.Version != layoutVersion {
			return false, report.Errorf(report.RuleOutput, report.Place{}, "%s is not an OCI layout of version %s", root.Name(), layoutVersion).Fix(remedy)
		}
		return false, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), OwnPrefix) {
			return false, report.Errorf(report.RuleOutput, report.Place{}, "%s is not an OCI layout, and holds %q", root.Name(), e.Name()).Fix(remedy)
		}
	}
	return true, err
}

func blobPath(digest string) string {
	return blobsDir + "/" + strings.Replace(digest, ":", "/", 1)
}
