package bucket

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// Resolve implements driver.Driver. A prefix with no objects is an empty
// source: whether that is an error is for its includes to say.
func (d *Driver) Resolve(ctx context.Context) (driver.Pin, error) {
	if err := d.connect(ctx); err != nil {
		return driver.Pin{}, err
	}
	objects, err := d.service.list(ctx, d.prefix)
	if err != nil {
		return driver.Pin{}, err
	}
	objects = withoutMarkers(objects)
	slices.SortFunc(objects, func(a, b driver.Object) int { return strings.Compare(a.Key, b.Key) })
	return driver.PinObjects(objects), nil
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
func (d *Driver) paths(objects []driver.Object) ([]string, error) {
	var errs []error
	refuse := func(format string, args ...any) {
		errs = append(errs, diag.Errorf(driver.RuleSource, d.spec.Of("bucket"), format, args...).
			Fix("rename or remove the object, or choose a prefix that leaves it out"))
	}
	paths, owner := make([]string, len(objects)), map[string]string{}
	for i, o := range objects {
		rest, below := strings.CutPrefix(o.Key, d.prefix)
		name := path.Clean(rest)
		switch other, taken := owner[name]; {
		case !below || name == "." || path.IsAbs(name) || slices.Contains(strings.Split(rest, "/"), ".."):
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
