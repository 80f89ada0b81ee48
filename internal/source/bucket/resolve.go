package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// Resolve implements driver.Driver. It downloads what it has not seen before,
// because only a digest of the bytes can pin an object. A prefix with no
// objects is an empty source: whether that is an error is for its includes to say.
func (d *Driver) Resolve(ctx context.Context) (driver.Pin, error) {
	s, err := d.connect(ctx)
	if err != nil {
		return driver.Pin{}, err
	}
	objects, err := s.list(ctx)
	if err != nil {
		return driver.Pin{}, atServer(s, err)
	}
	objects = withoutMarkers(objects)
	slices.SortFunc(objects, byKey)
	if _, err := d.paths(objects, "rename or remove the object, or choose a prefix that leaves it out"); err != nil {
		return driver.Pin{}, err
	}
	err = concurrently(ctx, len(objects), func(ctx context.Context, i int) (err error) {
		objects[i], err = d.complete(ctx, s, objects[i])
		return err
	})
	if err != nil {
		return driver.Pin{}, atServer(s, err)
	}
	return driver.Pin{Digest: d.revision(objects), Objects: objects}, nil
}

// budget returns a function that counts objects by their listed size, before any is downloaded.
func (d *Driver) budget() func(driver.Object) error {
	count, size := d.env.Limits.Meter(limit.Files, d.URL()), d.env.Limits.Meter(limit.SourceSize, d.URL())
	return func(o driver.Object) error { return cmp.Or(count.Take(1), size.Take(o.Size)) }
}

// revision is the one that Flux gives a Bucket. Flux keeps the quotes around
// Azure's ETags, and no others.
func (d *Driver) revision(objects []driver.Object) string {
	if d.scheme == "azblob" {
		objects = slices.Clone(objects)
		for i := range objects {
			objects[i].ETag = `"` + objects[i].ETag + `"`
		}
	}
	return driver.PinObjects(objects).Digest
}

func byKey(a, b driver.Object) int { return strings.Compare(a.Key, b.Key) }

// complete gives a listed object its digest and version, and leaves its bytes in the cache.
func (d *Driver) complete(ctx context.Context, s *service, listed driver.Object) (driver.Object, error) {
	if listed.ETag == "" && listed.Size > 0 {
		return listed, report.Remotef("listing %s: the server gives no ETag for %q, so a change would go unnoticed", d.URL(), listed.Key)
	}
	record := fmt.Sprintf("object %q %q %q %q %d", s.endpoint(), d.url(listed.Key), listed.ETag, listed.Version, listed.Size)
	if seen, ok := cache.Recall[driver.Object](d.env.Cache, record); ok && d.isCached(seen) {
		listed.Digest, listed.Version = seen.Digest, seen.Version
		return listed, nil
	}
	object, err := d.download(ctx, s, listed, listed)
	if errors.Is(err, errChanged) {
		return listed, report.Remotef("%s was changed or removed after it was listed", d.url(listed.Key)).
			Fix("run again once nothing is writing to the bucket")
	} else if err != nil {
		return listed, err
	}
	return object, cache.Remember(d.env.Cache, record, object)
}

// withoutMarkers removes the objects that consoles and file-system gateways
// write to stand for a folder: a key that ends in a slash, and an empty object
// with the name of a folder.
func withoutMarkers(objects []driver.Object) []driver.Object {
	folders := map[string]bool{}
	for _, o := range objects {
		for i := range len(o.Key) {
			if o.Key[i] == '/' {
				folders[o.Key[:i]] = true
			}
		}
	}
	return slices.DeleteFunc(objects, func(o driver.Object) bool {
		return strings.HasSuffix(o.Key, "/") || o.Size == 0 && folders[o.Key]
	})
}

// paths returns the file path of each object, or an error for each key that
// has none of its own.
func (d *Driver) paths(objects []driver.Object, remedy string) ([]string, error) {
	var errs []error
	refuse := func(format string, args ...any) {
		errs = append(errs, report.Errorf(report.RuleSource, d.spec.Of("bucket"), format, args...).Fix("%s", remedy))
	}
	paths, owner := make([]string, len(objects)), map[string]string{}
	for i, o := range objects {
		rest, below := strings.CutPrefix(o.Key, d.prefix)
		name := path.Clean(rest)
		switch other, taken := owner[name]; {
		case !below || name == "." || path.IsAbs(name) || strings.HasSuffix(rest, "/") || slices.Contains(strings.Split(rest, "/"), ".."):
			refuse("key %q is not a path inside %s", o.Key, d.URL())
		case taken:
			refuse("keys %q and %q are the same path", other, o.Key)
		default:
			paths[i], owner[name] = name, o.Key
		}
	}
	for _, name := range paths {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if key, isFile := owner[dir]; isFile {
				refuse("key %q is both a file and the directory of %q", key, d.prefix+name)
				delete(owner, dir) // report it once
			}
		}
	}
	return paths, errors.Join(errs...)
}
