// Package batch runs many jobs against registries at once.
package batch

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// Workers is how many jobs run at once. It is sized for the network's latency, not for the number of cores.
const Workers = 32

// Run calls do concurrently for jobs, and joins the errors in the order of the jobs.
// hostOf names the registry that a job waits for.
//
// A registry that fails as a whole is reported once and gets no new jobs. Those
// under way are left to end, so that it is known whether their tags moved. The end of ctx is reported once too.
func Run[J any](ctx context.Context, jobs []J, hostOf func(J) string, do func(J) error) error {
	var (
		pool    errgroup.Group
		failing sync.Map // by host
		once    sync.Once
	)
	pool.SetLimit(Workers)
	errs := make([]error, len(jobs))
	for i, job := range jobs {
		pool.Go(func() error {
			host := hostOf(job)
			if _, skip := failing.Load(host); skip {
				return nil
			}
			err := ctx.Err()
			if err == nil {
				err = do(job)
			}
			switch {
			case err != nil && ctx.Err() != nil:
				once.Do(func() { errs[i] = ctx.Err() })
			case registry.IsHostWide(err):
				if _, known := failing.LoadOrStore(host, true); !known {
					errs[i] = err
				}
			default:
				errs[i] = err
			}
			return nil
		})
	}
	_ = pool.Wait() // the errors are in errs
	return errors.Join(errs...)
}
