package memo_test

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/memo"
)

func TestEachKeyIsComputedOnce(t *testing.T) {
	var m memo.Map[int, int]
	var computed atomic.Int32
	var sumTo func(n int) (int, error)
	sumTo = func(n int) (int, error) {
		return m.Get(n, func() (int, error) {
			if computed.Add(1); n == 0 {
				return 0, io.EOF
			}
			below, err := sumTo(n - 1)
			return n + below, err
		})
	}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if sum, err := sumTo(10); sum != 55 || !errors.Is(err, io.EOF) {
				t.Errorf("got %d and %v; want 55 and the error of the first key", sum, err)
			}
		})
	}
	if wg.Wait(); computed.Load() != 11 {
		t.Errorf("%d computations for 11 keys", computed.Load())
	}
}
