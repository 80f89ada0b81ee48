package diff_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/testutil/ctxtest"
)

// Allocations measure the work that is done, as time would but without its noise.
func TestCompareStopsWithItsContext(t *testing.T) {
	side := func(value string) *cluster.Set {
		all := files{}
		for i := range 40 {
			all[fmt.Sprintf("a/%d.yaml", i)] = object("Secret", fmt.Sprint("s", i), "stringData: {a: hunter2"+value+"}")
			all[fmt.Sprintf("b/%d.yaml", i)] = object("ConfigMap", fmt.Sprint(value, i), "data: {a: b}")
			all[fmt.Sprintf("c/%d.txt", i)] = value
		}
		return version(t, all)
	}
	pairs := []diff.Pair{{Before: side("old"), After: side("new")}}
	parser := yamldoc.NewParser(limit.Limits{})
	run := func(checks int) (work float64, used int) {
		work = testing.AllocsPerRun(1, func() {
			ctx := &ctxtest.Countdown{Context: t.Context(), Left: checks}
			d, err := diff.Compare(ctx, pairs, parser)
			if used = checks - ctx.Left; (d == nil) != (ctx.Left < 0) || errors.Is(err, context.Canceled) != (d == nil) {
				t.Fatalf("stopped at check %d: got %v, %v", checks, d, err)
			}
		})
		return work, used
	}
	whole, checks := run(math.MaxInt)
	const steps = 40
	var before float64
	for step := range steps + 1 {
		work, _ := run(checks * step / steps)
		if work-before > whole/3 {
			t.Errorf("step %d of %d did %.0f%% of the work", step, steps, 100*(work-before)/whole)
		}
		before = work
	}
}
