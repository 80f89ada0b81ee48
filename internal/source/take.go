package source

import (
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// take fetches the version that spec itself or else the lock pins. Without a pin it is what the
// selector means now or, offline, what it meant when it was last resolved.
// url is that of spec, as its own driver would give it.
func take(ctx context.Context, spec config.Source, url string, d driver.Driver, opts Options) (*Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if spec.Path != "" && opts.Base != nil {
		if files, err := opts.Base.directory(spec.Path); files != nil || err != nil {
			return &Snapshot{Files: files, Dir: spec.Path, driver: d}, err
		}
	}
	if spec.Path != "" {
		files, err := d.Fetch(ctx, driver.Pin{})
		return &Snapshot{Files: files, Dir: spec.Path, driver: d}, err
	}
	key := keyOf(spec, url, opts.Dir, opts.Getenv)
	if spec.IsPinned() {
		return takePinned(ctx, key, url, d, opts)
	}
	isRemote, record := url != "", "resolved "+key.URL+" "+key.Selector

	pin, locked, err := opts.Lock.Pin(key)
	switch {
	case err != nil || locked:
	case opts.Offline && isRemote:
		var known bool
		pin, known = cache.Recall[driver.Pin](opts.Cache, record)
		if !known {
			return nil, driver.NotCached(key.URL, key.Selector)
		}
	default:
		pin, err = d.Resolve(ctx)
		pin = opts.Base.headOf(spec, pin)
	}
	if err != nil {
		return nil, err
	}

	files, err := d.Fetch(ctx, pin)
	switch {
	case errors.Is(err, driver.ErrNotCached):
		return nil, driver.NotCached(key.URL, pin.Revision())
	case err != nil && locked:
		return nil, opts.Lock.Gone(key, err)
	case err != nil:
		return nil, err
	}
	// A pin of the lock says nothing of what the selector means now.
	if isRemote && !opts.Offline && !locked {
		if err := cache.Remember(opts.Cache, record, pin); err != nil {
			return nil, err
		}
	}
	opts.Lock.Use(key, pin)
	return &Snapshot{Files: files, URL: url, Revision: pin.Revision(), driver: d}, nil
}

// takePinned fetches a source that is its own pin, whatever the lock says. Resolving it makes no request.
func takePinned(ctx context.Context, key lock.Key, url string, d driver.Driver, opts Options) (*Snapshot, error) {
	pin, err := d.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	files, err := d.Fetch(ctx, pin)
	if errors.Is(err, driver.ErrNotCached) {
		return nil, driver.NotCached(key.URL, pin.Revision())
	} else if err != nil {
		return nil, err
	}
	opts.Lock.Use(key, pin)
	return &Snapshot{Files: files, URL: url, Revision: pin.Revision(), driver: d}, nil
}
