// Package source opens the places that files come from: directories, Git
// repositories, OCI artifacts, buckets and URLs.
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
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/bucket"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/source/http"
	"github.com/fluxpack/fluxpack/internal/source/local"
	"github.com/fluxpack/fluxpack/internal/source/oci"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Options is what all sources of a run share.
type Options struct {
	// Registry serves the oci sources.
	Registry *registry.Client
	// Getenv reads the variables that a source's auth names. Nil means os.Getenv.
	Getenv func(string) string
	// Cache is required for every kind but path.
	Cache *cache.Cache
	// Lock may be nil. Dir is its directory, from which it names local repositories.
	Lock *lock.Lock
	Dir  string
	// Offline serves remote sources from the cache alone.
	Offline bool
	// Retry applies to every remote but a registry.
	Retry transport.Retry
	// Limits apply to the sources, and to every later stage.
	Limits limit.Limits
	// Base, unless nil, stands in for the checkout that it is a commit of.
	Base *Base
	// Mirrors apply to charts and to the remotes of kustomizations, and not to the config's sources.
	Mirrors config.Mirrors
}

// Env returns what a driver takes of them.
func (o Options) Env() driver.Env {
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	return driver.Env{Getenv: o.Getenv, Retry: o.Retry, Cache: o.Cache, Offline: o.Offline, Limits: o.Limits}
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
	return openFrom(ctx, spec, spec, opts)
}

// openFrom reads spec from another address, such as that of a mirror. The lock and the Snapshot know only spec's own.
func openFrom(ctx context.Context, spec, from config.Source, opts Options) (*Snapshot, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	key, d, err := newDriver(from, opts)
	if err != nil {
		return nil, describe(err, spec, key)
	}
	url := d.URL()
	if from.Git != spec.Git || from.Download != spec.Download {
		url = transport.Redact(spec.Git + spec.Download)
	}
	snapshot, err := take(ctx, spec, url, d, opts)
	if err != nil {
		return nil, describe(errors.Join(interrupted(ctx, d, err), d.Close()), spec, key)
	}
	return snapshot, nil
}

// newDriver also returns the config key that names the kind.
func newDriver(spec config.Source, opts Options) (key string, d driver.Driver, err error) {
	env := opts.Env()
	if spec.Name == "" { // not a source of the config
		env.Mirrors = opts.Mirrors
	}
	switch {
	case spec.Git != "":
		d, err = git.New(spec, env)
		return "git", d, err
	case spec.OCI != "":
		d, err = oci.New(spec, env, opts.Registry)
		return "oci", d, err
	case spec.Bucket != "":
		d, err = bucket.New(spec, env)
		return "bucket", d, err
	case spec.HTTP != "" || spec.Download != "":
		d, err = http.New(spec, env)
		return "http", d, err
	}
	return "path", local.New(spec, opts.Limits), nil
}

// interrupted replaces err when ctx has ended. Libraries report that in many
// ways, some of which drop the cause or look like a damaged download.
func interrupted(ctx context.Context, d driver.Driver, err error) error {
	switch ended := ctx.Err(); {
	case ended == nil:
		return err
	case errors.Is(ended, context.DeadlineExceeded) && d.URL() != "":
		return report.Remotef("%s was not fetched in time: %w", d.URL(), ended).Fix("try again, or raise --timeout")
	default:
		return ended
	}
}

func describe(err error, spec config.Source, key string) error {
	if spec.Name != "" {
		err = fmt.Errorf("source %q: %w", spec.Name, err)
	}
	return report.Locate(err, spec.Of(key))
}
