package sign

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

// Registries ration these writes. There is one for each format, and one for the index that stands in for the referrers API.
func TestSigningWritesNoNeedlessManifest(t *testing.T) {
	for want, opts := range map[int][]registrytest.Option{3: nil, 2: {registrytest.ReferrersAPI()}} {
		s := store(t, opts...)
		s.mustSign(freshSigner(t))
		writes := slices.DeleteFunc(s.Requests(), func(r registrytest.Request) bool {
			return !r.IsWrite() || !strings.Contains(r.Path, "/manifests/")
		})
		if len(writes) != want {
			t.Errorf("got %v, want %d writes", writes, want)
		}
	}
}
