package chart

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Use is a source that was asked for a chart, and its answer. It holds no credential, so a cache may keep it.
type Use struct {
	Kind string
	Spec json.RawMessage
	flux.ChartSpec
	// Digest is that of the chart. It is "" where the source is one of the config's own artifacts.
	Digest string
}

// Witness is a Provider that notes which charts an evaluation rests on, since those may change under their names.
type Witness struct {
	provider *Provider

	mu   sync.Mutex
	uses map[question]Use
	// isUnfit says that what was evaluated must not be kept.
	isUnfit bool
}

// Witness returns a new one.
func (p *Provider) Witness() *Witness { return &Witness{provider: p, uses: map[question]Use{}} }

// Chart implements helm.Provider.
func (w *Witness) Chart(ctx context.Context, from helm.Origin) (*helm.Chart, error) {
	c, err := w.provider.Chart(ctx, from)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err != nil:
		w.isUnfit = true
	case from.Files == nil:
		w.note(from, c.Digest)
	default:
		if from.Spec != nil {
			w.note(from, "")
		}
		for d, digest := range c.Fetched {
			w.note(originOf(d), digest)
		}
	}
	return c, err
}

func (w *Witness) note(from helm.Origin, digest string) {
	q, err := questionOf(from)
	if err != nil || mayHoldCredential(yamldoc.Scalar(from.Spec, "url")) || mayHoldCredential(yamldoc.Scalar(from.Spec, "endpoint")) {
		w.isUnfit = true
		return
	}
	w.uses[q] = Use{Kind: from.Kind, Spec: json.RawMessage(q.source), ChartSpec: from.ChartSpec, Digest: digest}
}

func mayHoldCredential(address string) bool { return transport.Redact(address) != address }

// originOf returns the origin that leads to the same chart as a dependency does.
func originOf(d helm.Dependency) helm.Origin {
	spec := yamldoc.With(nil, yamldoc.Keys("url"), yamldoc.String(d.Repository))
	if strings.HasPrefix(d.Repository, ociref.Scheme) {
		spec = yamldoc.With(spec, yamldoc.Keys("type"), yamldoc.String("oci"))
	}
	return helm.Origin{Kind: flux.KindHelmRepository, Spec: spec, ChartSpec: flux.ChartSpec{Chart: d.Name, Version: d.Version}}
}

// Render implements helm.Provider.
func (w *Witness) Render(ctx context.Context, c *helm.Chart, release helm.Release) (*helm.Result, error) {
	result, err := w.provider.Render(ctx, c, release)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isUnfit = w.isUnfit || err != nil || release.HoldsSecrets() || len(result.Faults) > 0
	return result, err
}

// Uses returns what the witnesses have seen, in no order. It reports false if no outcome that rests on that may be kept:
// a chart could not be had or failed to render, a value was secret, or an address may hold a credential.
func Uses(witnesses ...*Witness) (uses []Use, mayKeep bool) {
	all := map[question]Use{}
	mayKeep = true
	for _, w := range witnesses {
		w.mu.Lock()
		maps.Copy(all, w.uses)
		mayKeep = mayKeep && !w.isUnfit
		w.mu.Unlock()
	}
	if !mayKeep {
		return nil, false
	}
	return slices.Collect(maps.Values(all)), true
}

// Confirm asks each source again, as an evaluation would, and reports whether all give the same chart.
func (p *Provider) Confirm(ctx context.Context, uses []Use) bool {
	var g errgroup.Group
	g.SetLimit(helm.Fetchers)
	for _, use := range uses {
		if use.Digest == "" {
			continue
		}
		g.Go(func() error {
			c, err := p.Chart(ctx, helm.Origin{Kind: use.Kind, Spec: p.SpecOf(use), ChartSpec: use.ChartSpec})
			if err == nil && c.Digest != use.Digest {
				return errors.New("the chart has changed")
			}
			return err
		})
	}
	return g.Wait() == nil
}

// SpecOf returns the spec of a use's source, or nil if it cannot be read.
func (p *Provider) SpecOf(use Use) *yaml.Node {
	return append(yamldoc.NewParser(p.remotes.Limits).Parse(use.Spec).Roots(), nil)[0]
}
