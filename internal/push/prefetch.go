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

// prefetchMaxAge bounds how old a reading of a tag may be for a run to report it as unchanged.
const prefetchMaxAge = 30 * time.Second

// Prefetched is what tags held while the artifacts were being built. It is used only
// to find that no tag needs to move. A tag that may move is read again, so that the
// guards never judge an old state.
type Prefetched struct {
	// Since is when the first tag was read.
	Since time.Time
	held  map[ociref.Ref]*registry.Manifest
}

// Prefetch reads tags ahead of Prepare. It reads none when Prepare could read them
// all at once, and stops at the first failure, which Prepare will meet too.
func Prefetch(ctx context.Context, client *registry.Client, tags []ociref.Ref) *Prefetched {
	if len(tags) <= batch.Workers {
		return nil
	}
	var mu sync.Mutex
	prefetched := &Prefetched{time.Now(), map[ociref.Ref]*registry.Manifest{}}
	pool, ctx := errgroup.WithContext(ctx)
	pool.SetLimit(batch.Workers)
	for _, tag := range tags {
		pool.Go(func() error {
			m, err := client.Lookup(ctx, tag.Repository, tag.Tag)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				prefetched.held[tag] = m
			}
			if errors.Is(err, registry.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	_ = pool.Wait()
	return prefetched
}

// usePrefetched spares the requests for p's tags, if the prefetch saw all of them hold one manifest with the built layer.
func (s *repoState) usePrefetched(ctx context.Context, prefetched *Prefetched, p *Plan) {
	if prefetched == nil || time.Since(prefetched.Since) > prefetchMaxAge {
		return
	}
	first := prefetched.held[p.Repository.WithTag(p.Tags[0])]
	if first == nil || p.Baseline != "" {
		return
	}
	same, _ := s.holdsContent(ctx, first, false) // with claimed false it makes no request, and cannot fail
	if !same {
		return
	}
	for _, tag := range p.Tags {
		if m := prefetched.held[p.Repository.WithTag(tag)]; m == nil || m.Digest != first.Digest {
			return
		}
	}
	for _, tag := range p.Tags {
		s.tags[tag] = first
	}
}
