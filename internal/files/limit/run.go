package limit

import (
	"context"
	"sync/atomic"
)

// run is what all holders of one run's limits share.
type run struct {
	nodes atomic.Int64
	stop  context.CancelCauseFunc
}

// StartRun returns l with a count for TotalNodes, which its copies share. The context ends once that count is past the
// limit, with the refusal as its cause. From then on no text is parsed, so nothing that the run still finds is sound.
func (l Limits) StartRun(ctx context.Context) (Limits, context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	l.run = &run{stop: stop}
	return l, ctx, func() { stop(nil) }
}

// TakeNodes adds to the count for TotalNodes. Outside a run there is none. Once it has failed it always fails.
func (l Limits) TakeNodes(nodes int64) error {
	if l.run == nil {
		return nil
	}
	err := l.Check(TotalNodes, l.run.nodes.Add(nodes), "the YAML that the run parses and builds")
	if err != nil {
		l.run.stop(err)
	}
	return err
}
