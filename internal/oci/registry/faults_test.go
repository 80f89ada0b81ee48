package registry_test

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/transport"
	"github.com/fluxpack/fluxpack/internal/transport/transporttest"
)

func TestFaultsInAPush(t *testing.T) {
	const imageType = "application/vnd.oci.image.manifest.v1+json"
	reg := registrytest.Start(t, registrytest.BearerAuth("ci", "password"))
	client := func(host string, retry transport.Retry) *registry.Client {
		return registry.New(registry.Options{Retry: retry, Hosts: map[string]registry.Host{host: {Credentials: "ci:password"}}})
	}
	blob := []byte(`{"the": "config, and the layer"}`)
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(blob))
	descriptor := fmt.Sprintf(`{"mediaType": "application/json", "digest": %q, "size": %d}`, digest, len(blob))
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%[2]s]}`, imageType, descriptor)

	push := func(t *testing.T, c *registry.Client, ref ociref.Ref) error {
		if _, err := c.Lookup(t.Context(), ref.Repository, ref.Tag); err != nil && !errors.Is(err, registry.ErrNotFound) {
			return err
		}
		has, err := c.HasBlob(t.Context(), ref.Repository, digest)
		if err == nil && !has {
			err = c.PutBlob(t.Context(), ref.Repository, digest, blob)
		}
		if err != nil {
			return err
		}
		return c.PutManifest(t.Context(), ref, imageType, manifest)
	}
	prepare := func(t *testing.T, host string, retry transport.Retry) func() error {
		path := "r" + strings.ToLower(rand.Text())
		return func() error {
			if err := push(t, client(host, retry), latest(host, path)); err != nil {
				return err
			}
			got, err := client(reg.Host, transport.Retry{}).Content(t.Context(), latest(reg.Host, path), "")
			if err != nil || string(got.Data) != string(blob) {
				return errors.New("the push succeeded, but the registry does not hold the artifact")
			}
			return nil
		}
	}
	transporttest.Run(t, transporttest.Remote{Name: "push", Upstream: reg.Host, Prepare: prepare})
	reg.SetHook(registrytest.When(putsBytes, refuse(405, "UNSUPPORTED", "send the bytes by PATCH")))
	transporttest.Run(t, transporttest.Remote{Name: "push by PATCH", Upstream: reg.Host, Prepare: prepare})

	t.Run("tokens expire at each request", func(t *testing.T) {
		var left atomic.Int32
		reg.SetHook(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if left.Add(-1) == 0 {
				reg.ExpireTokens()
			}
			next.ServeHTTP(w, r)
		})
		for n := int32(1); left.Load() <= 0; n++ {
			left.Store(n)
			if err := prepare(t, reg.Host, transport.Retry{Attempts: 1})(); err != nil {
				t.Errorf("request %d: %v", n, err)
			}
		}
	})
}
