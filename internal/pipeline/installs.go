package pipeline

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/release"
	"github.com/fluxpack/fluxpack/internal/render"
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
			if r.report.Fail(diag.Locate(flux.err, in.Of("bootstrap"))) {
				continue
			}
			j.components, j.spec.Flux.Version = flux.components, cmp.Or(j.spec.Flux.Version, flux.version)
		}
		ready = append(ready, j)
	}
	return ready
}

func (r *run) renderFlux(ctx context.Context, b config.Bootstrap) installation {
	flux, err := release.Fetch(ctx, release.Options{
		Version: b.Version, BaseURL: b.BaseURL, Manifests: b.Manifests, Cache: r.Cache, Offline: r.Remotes.Offline,
	})
	if err != nil {
		return installation{err: err}
	}
	components, err := render.Install(flux.Files, flux.Version, b)
	return installation{flux.Version, components, err}
}
