package differential_test

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// TestMain makes every run try the same inputs. To explore, pass -rapid.seed=0
// and a larger -rapid.checks.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestGeneratedTrees(t *testing.T) {
	var cases, built, failed, total int
	rapid.Check(t, func(t *rapid.T) {
		objects, err := compare(t, rapid.Custom(drawTree).Draw(t, "input"))
		cases++
		total += len(objects)
		if err != nil {
			failed++
		} else if len(objects) > 0 {
			built++
		}
	})
	t.Logf("of %d inputs, %d build, to %d objects, and %d fail", cases, built, total, failed)
	// Inputs that are too broken, or too sound, would show agreement on one side only.
	if built < cases/2 || failed < cases/10 {
		t.Error("at least half of the inputs must build to objects, and a tenth must fail")
	}
}

// dice draws from booleans alone, because rapid's numbers favour the ends of their
// range. Shrinking makes rare things absent, and picks the first of several.
type dice struct{ t *rapid.T }

// roll returns a number below n.
func (d dice) roll(n int) int {
	value := 0
	for span := 1; span < 4*n; span *= 2 {
		if rapid.Bool().Draw(d.t, "bit") {
			value += span
		}
	}
	return value % n
}

func (d dice) oneIn(n int) bool { return d.roll(n) == n-1 }

func (d dice) pick(options ...string) string { return options[d.roll(len(options))] }
