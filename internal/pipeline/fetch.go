package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/release"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// fetchedArtifact is a selected artifact whose sources are open, and whose release of Flux is at hand if it has a
// bootstrap. Unless the config sets flux.version, its spec has the version of that release.
type fetchedArtifact struct {
	selectedArtifact
	// fluxComponents is Flux's own manifests, for a bootstrap.
	fluxComponents []byte
}

// fetchSources opens the sources of the selected artifacts, and returns the artifacts that have all of theirs.
func (r *run) fetchSources(ctx context.Context, selected []*selectedArtifact) []*selectedArtifact {
	var needed []string
	for _, a := range selected {
		needed = append(needed, sourcesOf(a.spec)...)
	}
	r.fail(r.sources.fetch(ctx, needed))
	return slices.DeleteFunc(slices.Clone(selected), func(a *selectedArtifact) bool { return !r.sources.have(sourcesOf(a.spec)) })
}

// sourcesOf returns the sorted names of the sources that an artifact reads.
func sourcesOf(spec config.Artifact) []string {
	names := shippedSources(spec)
	for _, given := range spec.Check.Given {
		names = append(names, given.Source)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// shippedSources returns the sorted names of the sources that an artifact's files come from.
func shippedSources(spec config.Artifact) []string {
	var names []string
	for _, in := range spec.Include {
		if !in.IsGenerated() {
			names = append(names, in.Source)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// installation is Flux's own manifests at an exact version.
type installation struct {
	version    string
	components []byte
	err        error
}

// fetchFluxReleases renders Flux for each artifact that has a bootstrap, once for all that ask for the same options.
// It leaves out the artifacts for which that fails.
func (r *run) fetchFluxReleases(ctx context.Context, selected []*selectedArtifact) []*fetchedArtifact {
	var fetched []*fetchedArtifact
	rendered := map[string]installation{}
	for _, a := range selected {
		next := &fetchedArtifact{selectedArtifact: *a}
		if in := a.spec.Bootstrap(); in != nil {
			options := *in.Bootstrap
			options.Patches = nil
			key, _ := json.Marshal(options) // plain data
			flux, done := rendered[string(key)]
			if !done {
				flux = r.renderFlux(ctx, options)
				rendered[string(key)] = flux
			}
			if flux.err != nil {
				r.fail(report.Locate(flux.err, in.Of("bootstrap")))
				continue
			}
			next.fluxComponents = flux.components
			next.spec.Flux.Version = cmp.Or(a.spec.Flux.Version, flux.version)
		}
		fetched = append(fetched, next)
	}
	return fetched
}

// fluxPin names Flux's releases in a lock.
const fluxPin = "flux"

func (r *run) renderFlux(ctx context.Context, b config.Bootstrap) installation {
	flux, err := r.fetchFlux(ctx, b)
	if err != nil {
		return installation{err: err}
	}
	components, err := render.Install(flux.Files, flux.Version, b, r.Parser)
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
		URL:      transport.Redact(cmp.Or(b.BaseURL, release.DefaultBaseURL)),
		Selector: fluxPin + "=" + strings.TrimPrefix(cmp.Or(b.Version, release.Latest), "v"),
	}
	pin, locked, err := r.Remotes.Lock.Pin(key)
	// A tool that bumps the version cannot write the lock. An exact version still names one release, which is verified
	// against its own checksum file, as `lock` would do.
	isBumped := err != nil && r.isBumpedFlux(key, r.Remotes.Lock.Entries())
	if err != nil && !isBumped {
		return nil, err
	}
	if locked {
		opts.Version, opts.SHA256 = pin.Ref, pin.Digest
	}
	flux, err := release.Fetch(ctx, opts)
	switch {
	case err == nil && isBumped:
		r.add("", report.Warningf(report.RuleLock, b.Of("version"),
			"the lock has no checksum for Flux %s, so only the release's own checksum file vouches for it", flux.Version).
			Fix("run `fluxpack lock`, and commit the result"))
	case err == nil:
		r.Remotes.Lock.Use(key, driver.Pin{Ref: flux.Version, Digest: "sha256:" + flux.SHA256})
	case locked && !opts.Offline:
		err = r.Remotes.Lock.Gone(key, err)
	}
	return flux, err
}
