package bucket

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// Fetch implements driver.Driver. It looks for credentials only when the cache
// lacks an object. The Reader finds objects there by digest, so a key never
// becomes a path on this host.
func (d *Driver) Fetch(ctx context.Context, pin driver.Pin) (tree.Reader, error) {
	paths, err := d.checkPin(pin)
	if err != nil {
		return nil, err
	}
	if missing := slices.DeleteFunc(slices.Clone(pin.Objects), d.isCached); len(missing) > 0 {
		if err := d.restore(ctx, missing); err != nil {
			return nil, err
		}
	}
	items := make([]tree.Item, len(paths))
	read := d.env.Limits.Meter(limit.UnpackedSize, "what is read from "+d.URL())
	for i, object := range pin.Objects {
		items[i] = tree.Item{Path: paths[i], Load: func() ([]byte, error) { return d.load(object, read) }}
	}
	index, err := tree.NewIndex(items)
	if err != nil {
		return nil, err
	}
	return index, nil
}

// checkPin returns the path of each object. A pin comes from a file, in which
// an edit or a merge can lose an object without a trace but for the digest.
func (d *Driver) checkPin(pin driver.Pin) ([]string, error) {
	const remedy = "restore the lock file, or pin the source again with `fluxpack lock --update`"
	paths, err := d.paths(pin.Objects, remedy)
	if err != nil {
		return nil, err
	}
	admit := d.budget()
	for _, o := range pin.Objects {
		if err := admit(o); err != nil {
			return nil, err
		}
		if ociref.CheckDigest(o.Digest) != nil || o.Size < 0 {
			return nil, report.Errorf(report.RuleSource, d.spec.Of("bucket"), "the pin of %q lacks a SHA-256 digest or a size", o.Key).Fix(remedy)
		}
	}
	if d.revision(pin.Objects) != pin.Digest {
		return nil, report.Errorf(report.RuleSource, d.spec.Of("bucket"), "the objects pinned for %s do not add up to the pin's digest", d.URL()).
			Fix(remedy)
	}
	return paths, nil
}

// restore downloads pinned objects into the cache, and names those that are lost.
func (d *Driver) restore(ctx context.Context, objects []driver.Object) error {
	if d.env.Offline {
		return driver.ErrNotCached
	}
	s, err := d.connect(ctx)
	if err != nil {
		return err
	}
	lost := make([]string, len(objects))
	err = concurrently(ctx, len(objects), func(ctx context.Context, i int) error {
		err := d.restoreOne(ctx, s, objects[i])
		if errors.Is(err, errChanged) {
			lost[i] = strconv.Quote(objects[i].Key)
			return nil
		}
		return err
	})
	lost = slices.DeleteFunc(lost, func(key string) bool { return key == "" })
	if err != nil || len(lost) == 0 {
		return atServer(s, err)
	}
	const most = 20
	return report.Errorf(report.RuleSource, d.spec.Of("bucket"),
		"pinned objects of %s were changed or removed: %s", d.URL(), report.FirstOf(lost, most)).
		Fix("put the pinned bytes back, or pin the source again; a bucket that keeps versions can serve old pins")
}

// restoreOne tries the pinned version, and then the current object: the same
// bytes may have been written again, under another ETag, and reading a version
// can take a permission of its own.
func (d *Driver) restoreOne(ctx context.Context, s *service, object driver.Object) error {
	pinned := object
	object.ETag = ""
	_, err := d.download(ctx, s, object, pinned)
	if err == nil || object.Version == "" || ctx.Err() != nil {
		return err
	}
	object.Version = ""
	if _, currentErr := d.download(ctx, s, object, pinned); !errors.Is(currentErr, errChanged) {
		return currentErr
	}
	return err
}

// load drops the cause from its error's chain: a lost cache entry must not
// pass for a path that the bucket does not have.
func (d *Driver) load(object driver.Object, read *limit.Meter) ([]byte, error) {
	if err := read.Take(object.Size); err != nil {
		return nil, err
	}
	data, err := d.env.Cache.Read(object.Digest)
	if err != nil {
		return nil, fmt.Errorf("%s left the cache during this run; run again (%s)", d.url(object.Key), err.Error())
	}
	// One that is stored with gzip is larger than it is listed.
	return data, read.Take(int64(len(data)) - object.Size)
}
