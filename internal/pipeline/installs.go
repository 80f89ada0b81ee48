package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/release"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// installation is Flux's own manifests at an exact version.
type installation struct {
	version    string
	components []byte
	err        error
}

// install renders Flux for each job that has a bootstrap, once for all that ask
// for the same, and returns the jobs that can go on.
func (r *run) install(ctx context.Context, jobs []*job) (ready []*job) {
	rendered := map[string]installation{}
	for _, j := range jobs {
		if in := j.spec.Bootstrap(); in != nil {
			options := *in.Bootstrap
			options.Patches = nil
			key, _ := json.Marshal(options) // plain data
			flux, done := rendered[string(key)]
			if !done {
				flux = r.renderFlux(ctx, options)
				rendered[string(key)] = flux
			}
			if r.report.Fail(report.Locate(flux.err, in.Of("bootstrap"))) {
				continue
			}
			j.components, j.spec.Flux.Version = flux.components, cmp.Or(j.spec.Flux.Version, flux.version)
		}
		ready = append(ready, j)
	}
	return ready
}

// fluxPin names Flux's releases in a lock.
const fluxPin = "flux"

func (r *run) renderFlux(ctx context.Context, b config.Bootstrap) installation {
	flux, err := r.fetchFlux(ctx, b)
	if err != nil {
		return installation{err: err}
	}
	components, err := render.Install(flux.Files, flux.Version, b)
	return installation{flux.Version, components, err}
}

func (r *run) fetchFlux(ctx context.Context, b config.Bootstrap) (*release.Release, error) {
	opts := release.Options{
		Version: b.Version, BaseURL: b.BaseURL, Manifests: b.Manifests,
		Cache: r.Remotes.Cache, Offline: r.Remotes.Offline, Limits: r.Remotes.Limits,
	}
	if b.Manifests != "" {
		return release.Fetch(ctx, opts)
	}
	key := lock.Key{
		URL: transport.Redact(cmp.Or(b.BaseURL, release.DefaultBaseURL)), Selector: fluxPin + "=" + strings.TrimPrefix(cmp.Or(b.Version, release.Latest), "v"),
	}
	pin, locked, err := r.Remotes.Lock.Pin(key)
	if err != nil {
		return nil, err
	}
	if locked {
		opts.Version, opts.SHA256 = pin.Ref, pin.Digest
	}
	flux, err := release.Fetch(ctx, opts)
	switch {
	case err == nil:
		r.Remotes.Lock.Use(key, driver.Pin{Ref: flux.Version, Digest: "sha256:" + flux.SHA256})
	case locked && !opts.Offline:
		err = r.Remotes.Lock.Gone(key, err)
	}
	return flux, err
}
