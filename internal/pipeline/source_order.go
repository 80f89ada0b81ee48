package pipeline

import (
	"context"

	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/source"
)

// goesBack returns a guard.Policy's GoesBack, which asks each source once for all artifacts. It knows only the sources
// of the config, so an annotation never chooses the server that is asked.
func (r *run) goesBack(ctx context.Context) func(guard.SourceMove) (bool, error) {
	return func(m guard.SourceMove) (bool, error) {
		return r.sources.order.Get(m, func() (bool, error) {
			return source.Precedes(ctx, r.Config.Sources[m.Name], r.Remotes, m.URL, m.Next, m.Held)
		})
	}
}
