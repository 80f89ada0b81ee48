package ignore

import (
	"path"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// FuzzHides checks that a walk which skips what the rules say it may never misses a file that they keep.
func FuzzHides(f *testing.F) {
	f.Add("/*", "!/a/**/[b-c]*.yaml", "a/x/b.yaml")
	f.Add("a/", `!./a/\!b`, "a/!b")
	f.Fuzz(func(t *testing.T, first, second, name string) {
		if tree.CheckPath(name) != nil || path.Dir(name) == "." {
			return
		}
		list, _ := Parse([]string{first, second}, report.Place{File: "f"})
		_, hidesFile := list.Hides(name, false)
		if _, hidesDir := list.Hides(path.Dir(name), true); hidesDir && !hidesFile && !list.MayKeepBelow(path.Dir(name)) {
			t.Fatalf("%q is kept, below a directory that is skipped", name)
		}
	})
}
