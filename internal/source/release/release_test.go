package release

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/release/releasetest"
)

const (
	tarballPath   = "download/v2.8.8/manifests.tar.gz"
	checksumsPath = "download/v2.8.8/flux_2.8.8_checksums.txt"
)

func serve(t *testing.T, h http.Handler) (Options, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		h.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return Options{Version: "2.8.8", BaseURL: server.URL, Cache: cache.New(t.TempDir())}, &requests
}

func mustFetch(t *testing.T, opts Options) *Release {
	t.Helper()
	r, err := Fetch(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	if r.Version != "v2.8.8" || r.Files.Len() != 7 {
		t.Fatalf("got %s with %d files", r.Version, r.Files.Len())
	}
	return r
}

func mustRefuse(t *testing.T, opts Options, want string) {
	t.Helper()
	if _, err := Fetch(t.Context(), opts); err == nil || report.IsRemote(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestSecondFetchMakesNoRequest(t *testing.T) {
	files := http.FileServerFS(releasetest.Site(t, "v2.8.8"))
	opts, requests := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "pw" || r.URL.RawQuery != "sig=x" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		files.ServeHTTP(w, r)
	}))
	if _, err := Fetch(t.Context(), opts); !report.IsRemote(err) {
		t.Errorf("without credentials: %v", err)
	}
	requests.Store(0)
	want := opts.BaseURL + "/" + tarballPath
	opts.BaseURL = strings.Replace(opts.BaseURL, "//", "//ci:pw@", 1) + "/?sig=x"
	mustFetch(t, opts)
	if r := mustFetch(t, opts); requests.Load() != 2 || r.URL != want {
		t.Errorf("%d requests, URL %s", requests.Load(), r.URL)
	}
}

func TestVerification(t *testing.T) {
	site := releasetest.Site(t, "v2.7.5", "v2.8.8")
	opts, _ := serve(t, http.FileServerFS(site))
	pinned := opts
	pinned.SHA256 = strings.Repeat("0", 64)
	mustRefuse(t, pinned, "checksum mismatch")

	delete(site, checksumsPath)
	pinned.SHA256 = "sha256:" + sumOf(site[tarballPath].Data)
	mustFetch(t, pinned)
	mustRefuse(t, opts, "cannot verify")

	site[tarballPath], site[checksumsPath] = site["download/v2.7.5/manifests.tar.gz"], site["download/v2.7.5/flux_2.7.5_checksums.txt"]
	mustRefuse(t, opts, "is not Flux v2.8.8")
	opts.Version = "v2.8.8/../v2.7.5"
	mustRefuse(t, opts, "not a Flux 2 version")
}

func TestLatest(t *testing.T) {
	site := releasetest.Site(t, "v2.7.5", "v2.8.8")
	proxy := http.NewServeMux()
	proxy.Handle("/download/", http.FileServerFS(site))
	proxy.Handle("/latest/download/manifests.tar.gz", http.RedirectHandler("/"+tarballPath, http.StatusFound))
	for name, h := range map[string]http.Handler{
		"GitHub": releasetest.Handler(site, "v2.8.8"),
		"proxy":  proxy,
		"file server": http.FileServerFS(fstest.MapFS{
			"latest/download/manifests.tar.gz":         site[tarballPath],
			"latest/download/flux_2.8.8_checksums.txt": site[checksumsPath],
		}),
	} {
		t.Run(name, func(t *testing.T) {
			opts, requests := serve(t, h)
			opts.Version = Latest
			mustFetch(t, opts)
			requests.Store(0)
			opts.Offline = true
			if mustFetch(t, opts); requests.Load() != 0 {
				t.Error("made a request while offline")
			}
			opts.BaseURL += "/other"
			mustRefuse(t, opts, "not in the cache")
		})
	}
	opts, _ := serve(t, http.FileServerFS(site))
	opts.Version = ""
	mustRefuse(t, opts, "does not say which Flux release is the latest")
}

func TestLocal(t *testing.T) {
	unpacked, mirror := t.TempDir(), t.TempDir()
	site := releasetest.Site(t, "v2.8.8")
	site[tarballPath].Data[4]++
	for dir, files := range map[string]fstest.MapFS{unpacked: releasetest.Files("v2.8.8"), mirror: site} {
		if err := os.CopyFS(dir, files); err != nil {
			t.Fatal(err)
		}
	}
	mustFetch(t, Options{Manifests: unpacked, Version: "2.8.8"})
	mustRefuse(t, Options{Manifests: unpacked, Version: Latest}, "cannot tell")
	mustRefuse(t, Options{Manifests: unpacked, Version: "v2.7.5"}, "is not Flux v2.7.5")
	mustRefuse(t, Options{Manifests: mirror, Version: "v2.8.8"}, "holds no manifest")
	mustRefuse(t, Options{Manifests: mirror + "/" + tarballPath, Version: "v2.8.8"}, "checksum mismatch")
	mustRefuse(t, Options{Manifests: mirror + "/absent", Version: "v2.8.8"}, "cannot read")
}
