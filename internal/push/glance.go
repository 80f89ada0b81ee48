package push

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// glimpseLife bounds how old a reading of a tag may be for a run to report it as unchanged.
const glimpseLife = 30 * time.Second

// Glimpses are what tags held while the artifacts were being built. One is used
// only to find that no tag needs to move. A tag that may move is read again, so
// that the guards judge as fresh a state as they would without.
type Glimpses struct {
	// Since is when the first was taken.
	Since time.Time
	held  map[ociref.Ref]*registry.Manifest
}

// Glance reads tags ahead of Prepare. It reads none when Prepare could read them
// all at once, and stops at the first failure, which Prepare will meet too.
func Glance(ctx context.Context, client *registry.Client, tags []ociref.Ref) *Glimpses {
	if len(tags) <= batch.Workers {
		return nil
	}
	var mu sync.Mutex
	seen := &Glimpses{time.Now(), map[ociref.Ref]*registry.Manifest{}}
	pool, ctx := errgroup.WithContext(ctx)
	pool.SetLimit(batch.Workers)
	for _, tag := range tags {
		pool.Go(func() error {
			m, err := client.Lookup(ctx, tag.Repository, tag.Tag)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				seen.held[tag] = m
			}
			if errors.Is(err, registry.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	_ = pool.Wait()
	return seen
}

// recall takes the glimpses of p's tags, if all show one manifest with the built layer.
func (s *repoState) recall(ctx context.Context, seen *Glimpses, p *Plan) {
	if seen == nil || time.Since(seen.Since) > glimpseLife {
		return
	}
	first := seen.held[p.Repository.WithTag(p.Tags[0])]
	if first == nil || p.Baseline != "" {
		return
	}
	if same, _ := s.holdsContent(ctx, first, false); !same { // without a claim it makes no request
		return
	}
	for _, tag := range p.Tags {
		if m := seen.held[p.Repository.WithTag(tag)]; m == nil || m.Digest != first.Digest {
			return
		}
	}
	for _, tag := range p.Tags {
		s.tags[tag] = first
	}
}
