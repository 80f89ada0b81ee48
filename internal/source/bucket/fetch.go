package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// downloads is how many objects of one source are in flight at once.
const downloads = 16

// Fetch implements driver.Driver. Objects go to numbered temporary files, so a
// key never becomes a path on this host.
func (d *Driver) Fetch(ctx context.Context, pin driver.Pin) (tree.Reader, error) {
	paths, err := d.paths(pin.Objects)
	if err != nil {
		return nil, err
	}
	if err := d.connect(ctx); err != nil {
		return nil, err
	}
	if d.dir, err = os.MkdirTemp("", "fluxpack-bucket-"); err != nil {
		return nil, fmt.Errorf("making room for the download: %w", err)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	items := make([]tree.Item, len(paths))
	for i, object := range pin.Objects {
		file := filepath.Join(d.dir, strconv.Itoa(i))
		items[i] = tree.Item{Path: paths[i], Load: func() ([]byte, error) { return d.load(object, file) }}
		group.Go(func() error { return d.download(ctx, object, file) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	index, err := tree.NewIndex(items)
	if err != nil {
		return nil, err
	}
	return index, nil
}

// download starts over when a body breaks off, which the transport cannot repeat.
func (d *Driver) download(ctx context.Context, object driver.Object, file string) error {
	for attempt := 1; ctx.Err() == nil; attempt++ {
		body, err := d.service.get(ctx, object)
		if errors.Is(err, errChanged) {
			return diag.Remotef("%s was changed or removed after it was listed", d.url(object.Key)).
				Fix("run again once nothing is writing to the bucket")
		} else if err != nil {
			return err
		}
		size, err := save(file, io.LimitReader(body, object.Size+1))
		_ = body.Close()
		if err == nil && size != object.Size {
			err = fmt.Errorf("the content does not have the listed size of %d bytes", object.Size)
		}
		switch _, onDisk := errors.AsType[*os.PathError](err); {
		case err == nil:
			return nil
		case onDisk:
			return fmt.Errorf("storing the download: %w", err)
		case !d.env.Retry.Again(ctx, attempt):
			return driver.Failed("downloading "+d.url(object.Key), err)
		}
	}
	return ctx.Err()
}

func save(file string, content io.Reader) (int64, error) {
	f, err := os.Create(file)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(f, content)
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return size, err
}

// load drops the cause from its error's chain: a lost temporary file must not
// pass for a path that the bucket does not have.
func (d *Driver) load(object driver.Object, file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading the download of %s: %s", d.url(object.Key), err.Error())
	}
	return data, nil
}
