package output

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/pack"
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
	return transact(ctx, dir, func(tx *transaction) error {
		index, err := tx.openLayout()
		if err != nil {
			return err
		}
		if err := tx.putBlobs(ctx, artifacts); err != nil {
			return err
		}
		replaced, err := index.set(artifacts)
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
	isNew, err := tx.checkLayout()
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
		return nil, diag.Errorf(ruleOutput, diag.Place{File: filepath.Join(tx.root.Name(), indexFile)}, "the layout's index is damaged: %w", err).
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

func (tx *transaction) checkLayout() (isNew bool, _ error) {
	const remedy = "choose a new or empty directory for the layout"
	data, err := tx.root.ReadFile(layoutFile)
	if err == nil {
		var header struct {
			Version string `json:"imageLayoutVersion"`
		}
		if json.Unmarshal(data, &header) != nil || header.Version != layoutVersion {
			return false, diag.Errorf(ruleOutput, diag.Place{}, "%s is not an OCI layout of version %s", tx.root.Name(), layoutVersion).Fix(remedy)
		}
		return false, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	entries, err := fs.ReadDir(tx.root.FS(), ".")
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), OwnPrefix) {
			return false, diag.Errorf(ruleOutput, diag.Place{}, "%s is not an OCI layout, and holds %q", tx.root.Name(), e.Name()).Fix(remedy)
		}
	}
	return true, err
}

func (tx *transaction) putBlobs(ctx context.Context, artifacts []Named) error {
	for _, dir := range []string{blobsDir, path.Join(blobsDir, "sha256")} {
		if err := tx.mkdir(dir); err != nil {
			return err
		}
	}
	written := map[string]bool{}
	for _, a := range artifacts {
		for _, blob := range []pack.Blob{a.Artifact.Config, a.Artifact.Layer, a.Artifact.Manifest} {
			if err := ctx.Err(); err != nil {
				return err
			}
			if written[blob.Digest] {
				continue
			}
			written[blob.Digest] = true
			if err := tx.putFile(blobPath(blob.Digest), blob.Data); err != nil {
				return err
			}
		}
	}
	return nil
}

func blobPath(digest string) string {
	return blobsDir + "/" + strings.Replace(digest, ":", "/", 1)
}
