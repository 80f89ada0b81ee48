package memo

import "context"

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
