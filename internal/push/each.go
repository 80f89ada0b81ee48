package push

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// workers is sized for the network's latency, not for the number of cores.
const workers = 32

// forEach runs do concurrently for jobs, each of which is plans on one
// repository, and joins the errors in order.
//
// A registry that fails as a whole is reported once and gets no new jobs. Those
// under way are left to end, so that it is known whether their tags moved.
func forEach(ctx context.Context, jobs [][]*Plan, do func([]*Plan) error) error {
	var (
		pool    errgroup.Group
		failing sync.Map // by host
		once    sync.Once
	)
	pool.SetLimit(workers)
	errs := make([]error, len(jobs))
	for i, job := range jobs {
		pool.Go(func() error {
			host := job[0].Repository.Host
			if _, skip := failing.Load(host); skip {
				return nil
			}
			err := ctx.Err()
			if err == nil {
				err = do(job)
			}
			switch {
			case err != nil && ctx.Err() != nil:
				once.Do(func() { errs[i] = interrupted(ctx, host) })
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

func interrupted(ctx context.Context, host string) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return report.Remotef("time ran out while waiting for registry %s: %w", host, ctx.Err()).Fix("run the command again, or raise --timeout")
	}
	return ctx.Err()
}

// blame names the artifact in an error that concerns it alone.
func blame(p *Plan, err error) error {
	problem, ok := errors.AsType[*report.Error](err)
	if !ok || registry.IsHostWide(err) {
		return err
	}
	named := *problem
	named.Artifact = p.Name
	return &named
}
