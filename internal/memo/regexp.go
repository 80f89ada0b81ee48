package memo

import (
	"regexp"
	"sync"
)

// Regexp returns a pattern that is compiled on first use, so that a run which never needs it starts sooner.
// It is for packages with many patterns, and for patterns with long counted repeats. It panics as regexp.MustCompile does.
func Regexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
