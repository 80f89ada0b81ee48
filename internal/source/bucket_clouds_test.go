package source_test

import (
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// cloudBucket is a public bucket in any cloud, as a source with the prefix p.
type cloudBucket struct {
	lines  []string
	put    func(key, data string)
	remove func(key string)
	stop   func()
}

type startCloud func(*testing.T, sourcetest.StoreOptions) cloudBucket

func inEveryCloud(t *testing.T, test func(*testing.T, startCloud)) {
	ofStore := func(s *sourcetest.Store, lines []string) cloudBucket {
		return cloudBucket{lines, func(key, data string) { s.Put(key, sourcetest.Blob{Data: data}) }, s.Delete, s.Close}
	}
	for name, start := range map[string]startCloud{
		"s3": func(t *testing.T, o sourcetest.StoreOptions) cloudBucket {
			s := sourcetest.StartS3(t, sourcetest.S3Options{PageSize: o.PageSize, Versioned: o.Versioned, Wrap: o.Wrap})
			return cloudBucket{
				bucketLines(s, "p"), func(key, data string) { s.Put("gitops", key, data) }, func(key string) { s.Delete("gitops", key) }, s.Close,
			}
		},
		"gcs": func(t *testing.T, o sourcetest.StoreOptions) cloudBucket {
			s := sourcetest.StartGCS(t, o)
			return ofStore(s, gcsLines(s, "p"))
		},
		"azure": func(t *testing.T, o sourcetest.StoreOptions) cloudBucket {
			s := sourcetest.StartAzure(t, o)
			return ofStore(s, azureLines(s, "p"))
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, start) })
	}
}

func isDownload(r *http.Request) bool { return !r.URL.Query().Has("prefix") }

func beforeDownload(do func(*http.Request)) sourcetest.Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if isDownload(r) {
				do(r)
			}
			next.ServeHTTP(w, r)
		})
	}
}

func bucketDriver(t *testing.T, opts source.Options, lines []string) driver.Driver {
	opts.Getenv = func(string) string { return "" }
	_, d, err := source.NewDriver(parse(t, lines...), opts)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

func (b cloudBucket) resolve(t *testing.T, opts source.Options) driver.Pin {
	pin, err := bucketDriver(t, opts, b.lines).Resolve(t.Context())
	must(t, err)
	return pin
}

func (b cloudBucket) fetch(t *testing.T, opts source.Options, pin driver.Pin) (tree.Reader, error) {
	return bucketDriver(t, opts, b.lines).Fetch(t.Context(), pin)
}

func (b cloudBucket) wantPinned(t *testing.T, opts source.Options, pin driver.Pin, want files) {
	t.Helper()
	r, err := b.fetch(t, opts, pin)
	must(t, err)
	wantFiles(t, &source.Snapshot{Files: r}, want)
}

func TestBucketCache(t *testing.T) {
	inEveryCloud(t, func(t *testing.T, start startCloud) {
		var downloads atomic.Int32
		b, warm := start(t, sourcetest.StoreOptions{Wrap: beforeDownload(func(*http.Request) { downloads.Add(1) })}), options(t)
		wantDownloads := func(want int32) {
			t.Helper()
			if got := downloads.Swap(0); got != want {
				t.Errorf("%d downloads, want %d", got, want)
			}
		}
		b.put("p/a", "old")
		b.put("p/b", "same")
		b.resolve(t, warm)
		wantDownloads(2)
		b.put("p/a", "new")
		pin := b.resolve(t, warm)
		wantDownloads(1)

		// Another server has the same keys and sizes and, but for S3, the same ETags.
		other := start(t, sourcetest.StoreOptions{})
		other.put("p/a", "odd")
		other.wantPinned(t, warm, other.resolve(t, warm), files{"a": {Data: "odd"}})

		b.stop()
		b.wantPinned(t, warm, pin, files{"a": {Data: "new"}, "b": {Data: "same"}})
		_, err := b.fetch(t, options(t), pin)
		failure{t, err}.blamesRemote("downloading")
		if _, err := b.fetch(t, source.Options{Cache: cache.New(t.TempDir()), Offline: true}, pin); !errors.Is(err, driver.ErrNotCached) {
			t.Errorf("offline with a cold cache: %v", err)
		}
	})
}

func TestBucketPinWithAColdCache(t *testing.T) {
	want := files{"changed": {Data: "1"}, "grown": {Data: "2"}, "removed": {Data: "3"}, "rewritten": {Data: "4"}}
	inEveryCloud(t, func(t *testing.T, start startCloud) {
		for _, versioned := range []bool{true, false} {
			b := start(t, sourcetest.StoreOptions{Versioned: versioned})
			for name, f := range want {
				b.put("p/"+name, f.Data)
			}
			pin := b.resolve(t, options(t))
			b.put("p/added", "x")
			b.put("p/rewritten", "4")
			b.wantPinned(t, options(t), pin, want)

			b.put("p/changed", "x")
			b.put("p/grown", "22")
			b.remove("p/removed")
			if versioned {
				b.wantPinned(t, options(t), pin, want)
				continue
			}
			_, err := b.fetch(t, options(t), pin)
			failure{t, err}.blamesInput(`"p/changed", "p/grown", "p/removed" [`)
			if found := report.Findings(err); len(found) != 1 || found[0].Rule != report.RuleSource {
				t.Errorf("findings: %+v", found)
			}
		}
	})
}

func TestBucketRefusesAnEditedPin(t *testing.T) {
	inEveryCloud(t, func(t *testing.T, start startCloud) {
		b, warm := start(t, sourcetest.StoreOptions{}), options(t)
		b.put("p/a", "1")
		b.put("p/b", "2")
		pin := b.resolve(t, warm)
		for want, edit := range map[string]func(*driver.Pin){
			`"p/../a" is not a path inside`: func(p *driver.Pin) { p.Objects[0].Key = "p/../a" },
			`"q/a" is not a path inside`:    func(p *driver.Pin) { p.Objects[0].Key = "q/a" },
			"are the same path":             func(p *driver.Pin) { p.Objects[0].Key = "p/b" },
			"lacks a SHA-256 digest":        func(p *driver.Pin) { p.Objects[0].Digest = "" },
			"do not add up":                 func(p *driver.Pin) { p.Objects = p.Objects[1:] },
		} {
			edited := driver.Pin{Digest: pin.Digest, Objects: slices.Clone(pin.Objects)}
			edit(&edited)
			_, err := b.fetch(t, warm, edited)
			failure{t, err}.blamesInput(want, "lock --update")
		}
	})
}

func TestBucketChangesAfterListing(t *testing.T) {
	inEveryCloud(t, func(t *testing.T, start startCloud) {
		for name, change := range map[string]func(*cloudBucket, *http.Request){
			"replaced": func(b *cloudBucket, _ *http.Request) { b.put("p/a", "new") },
			"removed":  func(b *cloudBucket, _ *http.Request) { b.remove("p/a") },
			"replaced on a server that ignores conditions": func(b *cloudBucket, r *http.Request) {
				b.put("p/a", "new")
				r.Header.Del("If-Match")
				r.URL.RawQuery = ""
			},
		} {
			t.Run(name, func(t *testing.T) {
				var b atomic.Pointer[cloudBucket]
				b.Store(new(start(t, sourcetest.StoreOptions{Wrap: beforeDownload(func(r *http.Request) {
					if r.Header.Get("If-Match") == "" && !r.URL.Query().Has("generation") {
						t.Error("the download is not conditional")
					}
					change(b.Load(), r)
				})})))
				b.Load().put("p/a", "old")
				fail(t, b.Load().lines...).blamesRemote("://gitops/p/a was changed or removed")
			})
		}
	})
}

func TestBucketBrokenAnswers(t *testing.T) {
	steps := map[string]func(*http.Request) bool{
		"first page": func(r *http.Request) bool { return !isDownload(r) },
		"second page": func(r *http.Request) bool {
			return slices.ContainsFunc([]string{"continuation-token", "pageToken", "marker"}, r.URL.Query().Has)
		},
		"download": func(r *http.Request) bool { return path.Base(r.URL.Path) == "b" },
	}
	inEveryCloud(t, func(t *testing.T, start startCloud) {
		try := func(name string, wrap sourcetest.Middleware) {
			t.Run(name, func(t *testing.T) {
				b := start(t, sourcetest.StoreOptions{PageSize: 1, Wrap: wrap})
				b.put("p/a", "first")
				b.put("p/b", "second")
				fail(t, b.lines...).blamesRemote()
			})
		}
		for step, match := range steps {
			for name, answer := range spoiledAnswers {
				try(name+" for "+step, spoil(match, answer))
			}
			try("other JSON for "+step, spoil(match, func(w http.ResponseWriter, _ []byte) { _, _ = w.Write([]byte("{}")) }))
		}
		try("the same page for ever", func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				r.URL.RawQuery = strings.NewReplacer("continuation-token=", "x=", "pageToken=", "x=", "marker=", "x=").Replace(r.URL.RawQuery)
				next.ServeHTTP(w, r)
			})
		})
	})
}
