package compose

import (
	"iter"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// parents yields the directories above name, nearest first, without the root.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(name); dir != "." && yield(dir); {
			dir = path.Dir(dir)
		}
	}
}

// nearestIn returns the member of set that is name or the closest directory above it.
func nearestIn[V any](set map[string]V, name string) (string, bool) {
	for ; ; name = path.Dir(name) {
		if _, ok := set[name]; ok || name == "." {
			return name, ok
		}
	}
}

// isHidden reports whether any segment of a relative path starts with a dot.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.Contains(name, "/.")
}

// stem returns name without its extension. A hidden name's dot starts none.
func stem(name string) string {
	if ext := path.Ext(name); ext != path.Base(name) {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

func byPath(a, b tree.File) int { return strings.Compare(a.Path, b.Path) }

// depth is the number of segments in a clean path; the root has none.
func depth(name string) int {
	if name == "." {
		return 0
	}
	return strings.Count(name, "/") + 1
}
