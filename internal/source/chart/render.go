package chart

import (
	"context"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// maxVariants is how many renders the cache keeps of one release. They differ by the APIs of their clusters.
const maxVariants = 8

// renders are the results for one helm.Key.
type renders struct {
	mu      sync.Mutex
	results []*helm.Result
}

// Render implements helm.Provider.
func (p *Provider) Render(ctx context.Context, c *helm.Chart, release helm.Release) (*helm.Result, error) {
	key := helm.Key(c, release)
	record := "render " + p.program + " " + key
	// Even the name of a record, a hash, would let a reader of the cache test guesses at a secret.
	mayStore := p.program != "" && p.remotes.Cache != nil && !release.HoldsSecrets()
	known, _ := p.renders.Get(key, func() (*renders, error) {
		if !mayStore {
			return &renders{}, nil
		}
		return p.recall(c, record), nil
	})
	known.mu.Lock()
	defer known.mu.Unlock()
	for _, result := range known.results {
		if result.HoldsFor(release.Capabilities) {
			return result, nil
		}
	}

	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	result, err := helm.Render(ctx, c, release)
	if err != nil {
		return nil, err
	}
	known.results = append(known.results, result)
	// A fault may quote what a chart chose to say, and a limit may be that of a busy machine.
	if mayStore && len(result.Faults) == 0 && !slices.ContainsFunc(result.Objects, holdsSecret) {
		if data, err := result.Encode(); err == nil {
			stored, _ := cache.Recall[[][]byte](p.remotes.Cache, record) // the newest last
			cache.Offer(p.remotes.Cache, record, append(stored[max(0, len(stored)+1-maxVariants):], data))
		}
	}
	return result, nil
}

func (p *Provider) recall(c *helm.Chart, record string) *renders {
	known := &renders{}
	stored, _ := cache.Recall[[][]byte](p.remotes.Cache, record)
	for _, data := range stored {
		if result, err := c.DecodeResult(data); err == nil {
			known.results = append(known.results, result)
		}
	}
	return known
}

func holdsSecret(o helm.Object) bool {
	hasEntries := func(key string) bool {
		n := yamldoc.Field(o.Node, key)
		return n != nil && (len(n.Content) > 0 || n.Value != "" && n.ShortTag() != "!!null")
	}
	return yamldoc.Scalar(o.Node, "kind") == "Secret" && (hasEntries("data") || hasEntries("stringData"))
}
