package memo

import (
	"context"
	"time"
)

// Abandonable returns the result of compute, or the error of ctx as soon as that ends. compute then runs on unheeded,
// so this is for work that cannot be interrupted and that changes nothing. A result that comes after the end is dropped,
// since compute may have cut its work short.
func Abandonable[V any](ctx context.Context, compute func() (V, error)) (V, error) {
	type result struct {
		value V
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := compute()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		if ctx.Err() == nil {
			return r.value, r.err
		}
	case <-ctx.Done():
	}
	var none V
	return none, ctx.Err()
}

// Outlasting returns a context with the values of ctx, which ends that much later than ctx does.
func Outlasting(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lasting, func() { stop(); cancel() }
}
