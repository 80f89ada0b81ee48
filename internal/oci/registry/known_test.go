package registry_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

func TestLookupDownloadsOnlyWhatTheCacheLacks(t *testing.T) {
	reg, dir := registrytest.Start(t), t.TempDir()
	ref := latest(reg.Host, "app")
	newRun := func() *registry.Client {
		c := registry.New(registry.Options{Cache: cache.New(dir)})
		c.Connect(t.Context(), reg.Host)
		reg.Reset()
		return c
	}
	lookup := func(when, want string) {
		t.Helper()
		c := newRun()
		got, err := c.Lookup(t.Context(), ref.Repository, ref.Tag)
		if sent := methods(reg); sent != want {
			t.Errorf("%s: it took %s, not %s", when, sent, want)
		}
		held, wantErr := c.Manifest(t.Context(), ref)
		if !reflect.DeepEqual(got, held) || (err == nil) != (wantErr == nil) || errors.Is(err, registry.ErrNotFound) != (held == nil) {
			t.Errorf("%s: got %+v, %v; the registry has %+v", when, got, err, held)
		}
	}

	lookup("no such tag", "GET")
	reg.Publish("app", "latest", nil, files)
	lookup("cold", "GET")
	lookup("warm", "HEAD")

	reg.Publish("app", "latest", map[string]string{"by": "another"}, files)
	lookup("moved by another", "HEAD GET")
	reg.Publish("app", "latest", nil, files)
	lookup("moved back", "HEAD")

	if err := writeAndRead(t.Context(), newRun(), ref); err != nil {
		t.Fatal(err)
	}
	lookup("after a push", "HEAD")

	entries, _ := filepath.Glob(filepath.Join(dir, "records", "[0-9a-f]*"))
	for _, entry := range entries {
		if err := os.Truncate(entry, 70); err != nil {
			t.Fatal(err)
		}
	}
	lookup("damaged cache", "GET")
	lookup("mended cache", "HEAD")

	reg.SetHook(registrytest.When(isMethod(http.MethodHead), refuse(405, "UNSUPPORTED", "no")))
	lookup("HEAD refused", "HEAD GET")
	reg.SetHook(registrytest.When(isMethod(http.MethodHead), func(http.ResponseWriter, *http.Request, http.Handler) {}))
	lookup("HEAD without a digest", "HEAD GET")
	reg.SetHook(registrytest.When(pathHas("/manifests/"), refuse(404, "MANIFEST_UNKNOWN", "deleted")))
	lookup("deleted", "HEAD")
}
