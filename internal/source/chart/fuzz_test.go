package chart

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

// FuzzIndex checks that cutting an index by its indentation finds as many versions as parsing it whole.
func FuzzIndex(f *testing.F) {
	f.Add([]byte("apiVersion: v1\nentries:\n  a:\n  - name: a\n    urls:\n    - a.tgz\n    version: 1.0.0\n  - version: 2.0.0\n  b: []\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		x := newIndex(data, limit.Limits{}.With(limit.Aliases, 1000))
		whole, err := x.whole()
		for _, name := range x.names() {
			got, errCut := x.versionsOf(name)
			if want, ok := whole[name]; ok && err == nil && errCut == nil && len(got) != len(want) {
				t.Fatalf("%s has %v, and not %v", name, got, want)
			}
		}
	})
}
