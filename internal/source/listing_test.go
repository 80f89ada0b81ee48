package source_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// wantLimit opens a source under one low limit, which must refuse it.
func wantLimit(t *testing.T, name limit.Name, value int64, lines []string, parts ...string) {
	t.Helper()
	opts := options(t)
	opts.Limits = limit.Limits{}.With(name, value)
	snapshot, err := source.Open(t.Context(), parse(t, lines...), opts)
	if err == nil {
		t.Fatalf("it opened (closing: %v)", snapshot.Close())
	}
	if !report.IsLimit(err) {
		t.Fatalf("got %v", err)
	}
	failure{t, err}.blamesInput(append(parts, "--limit "+name.String())...)
}

func TestLongListingIsRefused(t *testing.T) {
	for _, kind := range kinds {
		subject := map[string]string{"git over HTTP": "list of references", "bucket": "a page", "gcs": "a page", "azure": "a page"}[kind.name]
		if subject == "" {
			continue
		}
		t.Run(kind.name, func(t *testing.T) {
			var requests atomic.Int32
			f := kind.start(t, version("1"), func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					requests.Add(1)
					next.ServeHTTP(w, r)
				})
			})
			requests.Store(0)
			wantLimit(t, limit.UnpackedSize, 100, f.good, subject, f.url)
			if n := requests.Load(); n != 1 {
				t.Errorf("made %d requests", n)
			}
		})
	}
	t.Run("git over SSH", func(t *testing.T) {
		s := newSSHSite(t, nil)
		wantLimit(t, limit.UnpackedSize, 100, []string{s.git, keyFromEnv}, "list of references", s.address)
	})
}

func TestListingLimitSparesDownloads(t *testing.T) {
	for _, kind := range kinds {
		if kind.name != "git over HTTP" && kind.name != "bucket" {
			continue
		}
		var large strings.Builder
		for i := range 1000 {
			large.WriteString(checksum(fmt.Append(nil, i)))
		}
		f, opts := kind.start(t, files{"large": {Data: large.String()}}, nil), options(t)
		opts.Limits = limit.Limits{}.With(limit.UnpackedSize, 8<<10)
		snapshot, err := source.Open(t.Context(), parse(t, f.good...), opts)
		must(t, err)
		must(t, snapshot.Close())
	}
}

func TestEmptyPagesCountAsFiles(t *testing.T) {
	var pages atomic.Int32
	gcs := sourcetest.StartGCS(t, sourcetest.StoreOptions{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if n := pages.Add(1); n < 50 {
				fmt.Fprintf(w, `{"kind": "storage#objects", "nextPageToken": "%d"}`, n)
				return
			}
			next.ServeHTTP(w, r)
		})
	}})
	wantLimit(t, limit.Files, 10, gcsLines(gcs, "p"))
}

func TestLongRefusalIsNotReadToItsEnd(t *testing.T) {
	sent := make(chan error, 8)
	server := serveRepo(t, newRepo(t), sourcetest.GitOptions{Wrap: func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			var err error
			for i, piece := 0, strings.Repeat("x", 1<<20); i < 64 && err == nil; i++ {
				_, err = io.WriteString(w, piece)
			}
			sent <- err
		})
	}})
	fail(t, "git: "+server.URL+"/repo").blamesRemote("HTTP 403")
	if <-sent == nil {
		t.Error("all 64 MiB were read")
	}
}
