package layout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// readers is how many blobs are read, and so held in memory, at once.
const readers = 16

// Item is an artifact to write to a layout.
type Item struct {
	// Name is unique among the items of one write, unless they have the same manifest.
	Name string
	Node *dag.Node
	// Origin is the address that the artifact was copied from, if any.
	Origin ociref.Ref
	// Pinned marks an artifact that is there only because another one pins it.
	Pinned bool
	// Check, unless nil, may refuse to replace held, the entry that has the name now.
	// held is the zero Entry if the name is free.
	Check func(held Entry) error
}

// Change is what writing an Item does to a layout.
type Change struct {
	// Previous is the digest that had the item's name, or "".
	Previous string
	// Added says that the layout lacked the manifest, or one attached to it.
	Added bool
}

// Write adds all of items to the layout in dir, or none, and returns a Change for each.
// Other names in the layout are kept, and blobs that only the replaced manifests used are
// removed. It refuses a directory that holds anything but a layout. Concurrent runs take turns.
func Write(ctx context.Context, dir string, items []Item) (changes []Change, err error) {
	err = output.Transact(ctx, dir, func(tx *output.Transaction) error {
		p, err := newPlan(dir, items)
		if err != nil {
			return err
		}
		if err := prepareDir(tx, p.isNew); err != nil {
			return err
		}
		if err := p.writeBlobs(ctx, tx); err != nil {
			return err
		}
		// The index changes after the blobs that it gains and before those that it
		// loses, so it is valid at whatever point the process is killed.
		if err := p.writeIndex(tx); err != nil {
			return err
		}
		changes = p.changes
		return ctx.Err()
	})
	return changes, err
}

// Preview returns what Write would, and writes nothing.
func Preview(_ context.Context, dir string, items []Item) ([]Change, error) {
	p, err := newPlan(dir, items)
	if err != nil {
		return nil, err
	}
	return p.changes, nil
}

// openIndex returns the index to add to. A missing or empty directory is a new layout.
func openIndex(dir string) (_ *index, isNew bool, _ error) {
	var data []byte
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		isNew, err = checkHeader(root)
	}
	if err == nil {
		data, err = root.ReadFile(indexFile)
	}
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte(emptyIndex)
	} else if err != nil {
		return nil, false, err
	}
	x, err := parseIndex(data)
	if err != nil {
		return nil, false, report.Errorf(report.RuleOutput, report.Place{File: filepath.Join(dir, indexFile)},
			"the layout's index is damaged: %w", err).Fix("remove the layout, or choose another directory")
	}
	return x, isNew, nil
}

// checkHeader fails unless root is a layout of the known version, or empty.
func checkHeader(root *os.Root) (isEmpty bool, _ error) {
	const remedy = "choose a new or empty directory for the layout"
	data, err := root.ReadFile(headerFile)
	if err == nil {
		var header struct {
			Version string `json:"imageLayoutVersion"`
		}
		if json.Unmarshal(data, &header) != nil || header.Version != version {
			return false, report.Errorf(report.RuleOutput, report.Place{}, "%s is not an OCI layout of version %s", root.Name(), version).Fix(remedy)
		}
		return false, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), output.OwnPrefix) {
			return false, report.Errorf(report.RuleOutput, report.Place{}, "%s is not an OCI layout, and holds %q", root.Name(), e.Name()).
				Fix(remedy)
		}
	}
	return true, err
}

// prepareDir writes what every layout has, and keeps the directory out of later artifacts.
func prepareDir(tx *output.Transaction, isNew bool) error {
	if err := tx.Record(output.WholeDir); err != nil {
		return err
	}
	if isNew {
		if err := tx.PutFile(headerFile, []byte(`{"imageLayoutVersion":"`+version+`"}`)); err != nil {
			return err
		}
	}
	if err := tx.Mkdir(blobsDir); err != nil {
		return err
	}
	return tx.Mkdir(blobsDir + "/sha256")
}

func (p *plan) writeBlobs(ctx context.Context, tx *output.Transaction) error {
	for digest, data := range p.ready {
		if err := cmp.Or(ctx.Err(), tx.PutFile(blobPath(digest), data)); err != nil {
			return err
		}
	}
	var writing sync.Mutex // a transaction is not safe for concurrent use
	var pool errgroup.Group
	pool.SetLimit(readers)
	for _, blob := range p.unread {
		if ctx.Err() != nil {
			break
		}
		pool.Go(func() error {
			if _, err := readBlob(p.dir, blob.Digest.String(), blob.Size); err == nil {
				return nil
			}
			data, err := blob.of.ReadBlob(ctx, blob.Descriptor)
			if err != nil {
				return err
			}
			writing.Lock()
			defer writing.Unlock()
			return tx.PutFile(blobPath(blob.Digest.String()), data)
		})
	}
	return cmp.Or(pool.Wait(), ctx.Err())
}

// writeIndex replaces the index, and then removes the blobs that it no longer leads to.
func (p *plan) writeIndex(tx *output.Transaction) error {
	replaced, err := p.index.set(p.entries)
	if err != nil {
		return err
	}
	data, err := p.index.encode()
	if err != nil {
		return err
	}
	if err := tx.PutFile(indexFile, data); err != nil {
		return err
	}
	for _, blob := range orphans(tx.FS(), replaced, p.index.digests()) {
		if err := tx.Discard(blob); err != nil {
			return err
		}
	}
	return nil
}
