package release

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/release/releasetest"
	"github.com/fluxpack/fluxpack/internal/transport"
	"github.com/fluxpack/fluxpack/internal/transport/transporttest"
)

func TestFaults(t *testing.T) {
	site := releasetest.Site(t, "v2.8.8")
	served, _ := serve(t, releasetest.Handler(site, "v2.8.8"))
	sum := sumOf(site[tarballPath].Data)
	remote := func(name, version, pin string) transporttest.Remote {
		prepare := func(t *testing.T, host string, retry transport.Retry) func() error {
			dir := t.TempDir()
			return func() error {
				r, err := Fetch(t.Context(), Options{Version: version, SHA256: pin, BaseURL: "http://" + host, Cache: cache.New(dir), Retry: retry})
				if err == nil && r.SHA256 != sum {
					return fmt.Errorf("got a tarball with the checksum %s", r.SHA256)
				}
				return err
			}
		}
		return transporttest.Remote{Name: name, Upstream: strings.TrimPrefix(served.BaseURL, "http://"), Prepare: prepare}
	}
	transporttest.Run(t, remote("latest", Latest, ""), remote("pinned", "v2.8.8", sum))
}
