package pack

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// FuzzPinnedOf checks that each pin that is read names a version, and survives being written and read again.
func FuzzPinnedOf(f *testing.F) {
	f.Add(`["registry.example.com/a@sha256:` + strings.Repeat("a", 64) + `", "localhost:5000/b:c", "d"]`)
	f.Fuzz(func(t *testing.T, annotation string) {
		pins, _ := PinnedOf("a", map[string]string{PinnedAnnotation: annotation})
		var written []string
		for _, pin := range pins {
			written = append(written, strings.TrimPrefix(pin.URL(), ociref.Scheme))
		}
		again, err := PinnedOf("a", map[string]string{PinnedAnnotation: encodeList(written)})
		for _, pin := range pins {
			if err != nil || pin.Tag+pin.Digest == "" || !slices.Contains(again, pin) {
				t.Fatalf("%v comes back as %v: %v", pins, again, err)
			}
		}
	})
}
