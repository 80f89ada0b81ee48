// Package source opens the places that files come from: directories, Git
// repositories, OCI artifacts and buckets.
//
// Each kind is a driver.Driver in a subpackage. This package chooses the
// driver, runs its two steps, and gives its errors a name and a place.
package source

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/registry"
	"github.com/fluxpack/fluxpack/internal/source/bucket"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/source/http"
	"github.com/fluxpack/fluxpack/internal/source/local"
	"github.com/fluxpack/fluxpack/internal/source/oci"
	"github.com/fluxpack/fluxpack/internal/transport"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// Options is what all sources of a run share.
type Options struct {
	// Registry serves the oci sources.
	Registry *registry.Client
	// Getenv reads the variables that a source's auth names. Nil means os.Getenv.
	Getenv func(string) string
	// Offline refuses every source that needs the network.
	Offline bool
	// Retry applies to Git servers and buckets.
	Retry transport.Retry
}

// Snapshot is one version of a source.
type Snapshot struct {
	// Files can be read until Close, and never uses the network.
	Files tree.Reader
	// Dir is the absolute directory of a path source, and "" for other kinds.
	Dir string
	// URL holds no credentials. It is "" for a source on this host, whose path
	// must not reach a manifest.
	URL string
	// Revision is in Flux's form, such as main@sha1:… or sha256:…. It is "" for
	// a path source.
	Revision string

	driver driver.Driver
}

// Close releases the snapshot's open and temporary files.
func (s *Snapshot) Close() error { return s.driver.Close() }

// Open fetches the version that spec selects. It is safe for concurrent use,
// and leaves nothing behind when it fails.
func Open(ctx context.Context, spec config.Source, opts Options) (*Snapshot, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	key, d, err := newDriver(spec, opts)
	if err != nil {
		return nil, describe(err, spec, key)
	}
	snapshot, err := take(ctx, d, opts.Offline)
	if err != nil {
		return nil, describe(errors.Join(interrupted(ctx, d, err), d.Close()), spec, key)
	}
	snapshot.Dir = spec.Path
	return snapshot, nil
}

// newDriver also returns the config key that names the kind.
func newDriver(spec config.Source, opts Options) (key string, d driver.Driver, err error) {
	env := driver.Env{Getenv: opts.Getenv, Retry: opts.Retry}
	switch {
	case spec.Git != "":
		d, err = git.New(spec, env)
		return "git", d, err
	case spec.OCI != "":
		d, err = oci.New(spec, opts.Registry)
		return "oci", d, err
	case spec.Bucket != "":
		d, err = bucket.New(spec, env)
		return "bucket", d, err
	case spec.Download != "":
		d, err = http.New(spec, env)
		return "http", d, err
	}
	return "path", local.New(spec), nil
}

func take(ctx context.Context, d driver.Driver, offline bool) (*Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if offline && d.URL() != "" {
		return nil, diag.Errorf("offline", diag.Place{}, "%s cannot be fetched with --offline", d.URL()).
			Fix("run without --offline")
	}
	pin, err := d.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	files, err := d.Fetch(ctx, pin)
	if err != nil {
		return nil, err
	}
	return &Snapshot{Files: files, URL: d.URL(), Revision: pin.Revision(), driver: d}, nil
}

// interrupted replaces err when ctx has ended. Libraries report that in many
// ways, some of which drop the cause or look like a damaged download.
func interrupted(ctx context.Context, d driver.Driver, err error) error {
	switch ended := ctx.Err(); {
	case ended == nil:
		return err
	case errors.Is(ended, context.DeadlineExceeded) && d.URL() != "":
		return diag.Remotef("%s was not fetched in time: %w", d.URL(), ended).Fix("try again, or raise --timeout")
	default:
		return ended
	}
}

func describe(err error, spec config.Source, key string) error {
	if spec.Name != "" {
		err = fmt.Errorf("source %q: %w", spec.Name, err)
	}
	return diag.Locate(err, spec.Of(key))
}
