package yamldoc

import (
	"bytes"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

// FuzzMerge checks that a merge is valid values itself.
func FuzzMerge(f *testing.F) {
	f.Add([]byte("# c\na: {b: 1} # d\ne: &x [f]\ng: *x\n"), []byte("a:\n  h: |\n    i\ng: null\n"))
	f.Fuzz(func(t *testing.T, base, over []byte) {
		parser := NewParser(limit.Limits{}.With(limit.Aliases, 1000))
		a, errA := parser.ParseValues(base)
		b, errB := parser.ParseValues(over)
		if errA != nil || errB != nil {
			return
		}
		merged, err := Merge(a, b)
		if err != nil {
			return
		}
		if _, err := parser.ParseValues(merged); err != nil && !bytes.Contains(bytes.ToLower(merged), []byte("sops")) {
			t.Fatalf("the merge %q is refused: %v", merged, err)
		}
	})
}
