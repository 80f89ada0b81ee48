package source_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

func TestRemoteFileIsFetchedOnceAndKeepsItsCredentials(t *testing.T) {
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	var downloads atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if downloads.Add(1); r.Header.Get("Authorization")+r.Referer() != "" {
			t.Errorf("credentials followed a redirect: %v", r.Header)
		}
		_, _ = w.Write([]byte(object))
	}))
	defer mirror.Close()
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "s3cret" || r.URL.RawQuery != "token=s3cret" {
			t.Errorf("the origin got %q and %q", password, r.URL.RawQuery)
		}
		http.Redirect(w, r, mirror.URL, http.StatusFound)
	}))
	defer origin.Close()

	address := strings.Replace(origin.URL, "//", "//ci:s3cret@", 1) + "/cm.yaml?token=s3cret"
	files, err := tree.New([]tree.File{{Path: "app/kustomization.yaml", Data: []byte("resources:\n- " + address)}})
	if err != nil {
		t.Fatal(err)
	}
	fetcher := source.NewRemotes(nil, source.Options{Cache: cache.New(t.TempDir())})
	defer fetcher.Close()
	remotes := compose.NewRemotes(fetcher)
	inputs := compose.Inputs{
		Parser: yamldoc.NewParser(limit.Limits{}), Sources: map[string]*compose.Source{"": compose.NewSource(files, compose.SourceOptions{})},
	}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			draft, err := compose.Arrange(config.Artifact{Include: []config.Include{{Overlay: "app"}}}, inputs)
			if err != nil {
				t.Error(err)
				return
			}
			r, err := draft.Finish(t.Context(), compose.Rendered{}, remotes)
			if err != nil || len(r.Vendored) != 1 {
				t.Errorf("got %+v, %v", r, err)
				return
			}
			pin := r.Vendored[0]
			k, _ := r.Files.File("app/kustomization.yaml")
			copied, _ := r.Files.File("app/_vendor/" + pin.Name)
			if string(k.Data) != "resources:\n- _vendor/"+pin.Name || string(copied.Data) != object ||
				pin.URL != origin.URL+"/cm.yaml" || !strings.HasPrefix(pin.Revision, "sha256:") || strings.Contains(fmt.Sprint(pin), "s3cret") {
				t.Errorf("got %q, %q and %+v", k.Data, copied.Data, pin)
			}
		})
	}
	if wg.Wait(); downloads.Load() != 1 {
		t.Errorf("%d downloads, want 1", downloads.Load())
	}
}
