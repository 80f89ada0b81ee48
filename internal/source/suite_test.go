package source_test

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// fixture is a source of some kind, and variants of it, as lines of config.
type fixture struct {
	good    []string
	missing []string // selects something that does not exist; nil if nothing can be
	// The rest is for remote kinds.
	denied  []string
	url     string
	stop    func()
	publish func(files) // moves the selector to a version with these files
}

// kinds lists everything that the suite runs over. A new kind joins here.
var kinds = []struct {
	name     string
	modes    bool // has links and executable bits
	revision string
	start    func(*testing.T, files, sourcetest.Middleware) fixture
}{
	{"path", true, `^$`, pathFixture},
	{"git on disk", true, `^main@sha1:[0-9a-f]{40}$`, diskGitFixture},
	{"git over HTTP", true, `^main@sha1:[0-9a-f]{40}$`, httpGitFixture},
	{"oci", true, `^latest@sha256:[0-9a-f]{64}$`, ociFixture},
	{"bucket", false, `^sha256:[0-9a-f]{64}$`, bucketFixture},
	{"gcs", false, `^sha256:[0-9a-f]{64}$`, gcsFixture},
	{"azure", false, `^sha256:[0-9a-f]{64}$`, azureFixture},
}

func sample(modes bool) files {
	all := files{
		"app/cm.yaml":       {Data: "kind: ConfigMap\r\n"},
		"app.yaml":          {Data: "sorts after app/ here, but before it in Git"},
		"app-b/deep/x/y.md": {Data: "nested"},
		".hidden":           {Data: "\x00\xff\xfe"},
		"empty":             {},
		"a b+c%20é#.txt":    {Data: "a name that needs escaping"},
		"large.bin":         {Data: strings.Repeat("0123456789abcdef", 1<<13)},
	}
	if modes {
		maps.Copy(all, files{
			"run.sh":   {Data: "#!/bin/sh\n", Executable: true},
			"app/link": {Data: "../app.yaml", Kind: tree.KindLink},
		})
	}
	return all
}

// watchTemp returns a check that no temporary file made since the call remains.
func watchTemp(t *testing.T) (check func()) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	return func() {
		t.Helper()
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("temporary files remain: %v %v", left, err)
		}
	}
}

func TestEveryKind(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind.name, func(t *testing.T) {
			want := sample(kind.modes)
			f := kind.start(t, want, nil)

			t.Run("content", func(t *testing.T) {
				spec, tidy := parse(t, f.good...), watchTemp(t)
				snapshot, err := source.Open(t.Context(), spec, options(t))
				must(t, err)
				var readers sync.WaitGroup
				for range 4 {
					readers.Go(func() { wantFiles(t, snapshot, want) })
				}
				readers.Wait()
				if !regexp.MustCompile(kind.revision).MatchString(snapshot.Revision) {
					t.Errorf("revision %q does not match %s", snapshot.Revision, kind.revision)
				}
				if snapshot.URL != f.url || snapshot.Dir != spec.Path {
					t.Errorf("URL, Dir = %q, %q, want %q, %q", snapshot.URL, snapshot.Dir, f.url, spec.Path)
				}
				must(t, snapshot.Close())
				must(t, snapshot.Close())
				tidy()
			})
			t.Run("paths that do not exist", func(t *testing.T) {
				r := open(t, f.good...).Files
				for _, name := range []string{"nothing", "nothing/below", "app.yaml", "app.yaml/below"} {
					if _, err := r.List(name); !errors.Is(err, fs.ErrNotExist) {
						t.Errorf("List(%q) = %v", name, err)
					}
				}
				for _, name := range []string{"nothing", "app/nothing", "app", ".", "app.yaml/below"} {
					if _, err := r.Read(name); !errors.Is(err, fs.ErrNotExist) {
						t.Errorf("Read(%q) = %v", name, err)
					}
				}
			})
			t.Run("concurrent opens", func(t *testing.T) {
				spec, opts := parse(t, f.good...), options(t)
				var openers sync.WaitGroup
				for range 3 {
					openers.Go(func() {
						snapshot, err := source.Open(t.Context(), spec, opts)
						if err == nil {
							wantFiles(t, snapshot, want)
							err = snapshot.Close()
						}
						if err != nil {
							t.Error(err)
						}
					})
				}
				openers.Wait()
			})
			t.Run("cancelled", func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				cancel()
				if _, err := source.Open(ctx, parse(t, f.good...), options(t)); !errors.Is(err, context.Canceled) {
					t.Errorf("got %v", err)
				}
			})
			t.Run("offline", func(t *testing.T) {
				opts := options(t)
				opts.Offline = true
				snapshot, err := source.Open(t.Context(), parse(t, f.good...), opts)
				if f.url != "" {
					failure{t, err}.blamesInput("--offline", f.url)
					return
				}
				must(t, err)
				must(t, snapshot.Close())
			})
			if f.missing != nil {
				t.Run("missing", func(t *testing.T) { fail(t, f.missing...).blamesInput("absent").at(len(f.missing) - 1) })
			}
			if f.url == "" {
				return
			}
			t.Run("denied", func(t *testing.T) { fail(t, f.denied...).blamesRemote() })
			t.Run("interrupted at every request", func(t *testing.T) { interruptEachRequest(t, want, kind.start) })
			t.Run("pinned", func(t *testing.T) { fetchAfterMove(t, kind.start(t, version("old"), nil)) })
			t.Run("dead", func(t *testing.T) {
				snapshot := open(t, f.good...)
				f.stop()
				wantFiles(t, snapshot, want)
				fail(t, f.good...).blamesRemote()
			})
		})
	}
}

// interruptEachRequest cancels at the first request, then the second, and so on.
func interruptEachRequest(t *testing.T, content files, start func(*testing.T, files, sourcetest.Middleware) fixture) {
	var (
		mu        sync.Mutex
		remaining int
		cancel    context.CancelFunc
	)
	f := start(t, content, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			remaining--
			last := remaining == 0
			if last {
				cancel()
			}
			mu.Unlock()
			if last {
				panic(http.ErrAbortHandler)
			}
			next.ServeHTTP(w, r)
		})
	})
	spec, tidy := parse(t, f.good...), watchTemp(t)
	for n := 1; ; n++ {
		ctx, stop := context.WithCancel(t.Context())
		mu.Lock()
		remaining, cancel = n, stop
		mu.Unlock()
		snapshot, err := source.Open(ctx, spec, options(t))
		stop()
		if err == nil && n > 2 {
			wantFiles(t, snapshot, content)
			must(t, snapshot.Close())
			return
		}
		if !errors.Is(err, context.Canceled) || report.IsRemote(err) {
			t.Fatalf("cancelled at request %d: got %v", n, err)
		}
		tidy()
	}
}

// fetchAfterMove checks that a pin gives its own version or none, in any driver.
func fetchAfterMove(t *testing.T, f fixture) {
	newDriver := func() driver.Driver {
		opts := options(t)
		opts.Getenv = os.Getenv
		_, d, err := source.NewDriver(parse(t, f.good...), opts)
		must(t, err)
		t.Cleanup(func() { must(t, d.Close()) })
		return d
	}
	pin, err := newDriver().Resolve(t.Context())
	must(t, err)
	f.publish(version("new"))
	if moved := open(t, f.good...); moved.Revision == pin.Revision() {
		t.Errorf("the revision is still %s", moved.Revision)
	}
	r, err := newDriver().Fetch(t.Context(), pin)
	if pin.Objects != nil { // these buckets keep no old versions
		failure{t, err}.blamesInput("changed or removed", "version")
		return
	}
	must(t, err)
	wantFiles(t, &source.Snapshot{Files: r}, version("old"))
}
