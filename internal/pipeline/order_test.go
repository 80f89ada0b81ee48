package pipeline

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/testutil/proptest"
)

// turns lets one source answer at a time: the next only when the last is fetched.
type turns struct {
	order   []int
	gates   []chan struct{}
	fetched atomic.Int32
}

func newTurns(order []int) *turns {
	ts := &turns{order: order}
	for range order {
		ts.gates = append(ts.gates, make(chan struct{}))
	}
	close(ts.gates[order[0]])
	return ts
}

func (ts *turns) Stage(verb string, _ int, _ string) func() {
	return func() {
		if verb != "Fetching" {
			return
		}
		if next := int(ts.fetched.Add(1)); next < len(ts.order) {
			close(ts.gates[ts.order[next]])
		}
	}
}

func TestDigestIgnoresTheOrderOfFetching(t *testing.T) {
	// Every source has the same file, so that order would show if it counted.
	const includes = `[{source: s2}, {source: s0, onConflict: merge}, {source: s3, onConflict: merge}, {source: s1, onConflict: keep},
		{source: s1, toPath: last}, {source: s0, toPath: last, onConflict: overwrite}]`
	var current atomic.Pointer[turns]
	text, inOrder := "version: 1\nartifacts: [{name: a, check: false, include: "+includes+"}]\nsources:\n", []int{0, 1, 2, 3}
	for i := range inOrder {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-current.Load().gates[i]:
				_, _ = fmt.Fprintf(w, "winner: %d\nkey%d: set\n", i, i)
			case <-r.Context().Done():
			}
		}))
		t.Cleanup(server.Close)
		text += fmt.Sprintf("  s%d: {http: %s/values.yaml}\n", i, server.URL)
	}
	file, out := filepath.Join(t.TempDir(), config.DefaultFile), t.TempDir()
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(file, os.LookupEnv, limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, remotes := t.Context(), source.Options{Dir: cfg.Dir, Cache: cache.New(t.TempDir()), Getenv: func(string) string { return "" }}
	build := func(t rapid.TB, order []int, out Outputs) string {
		ts := newTurns(order)
		current.Store(ts)
		rep := Build(ctx, Request{Config: cfg, Progress: ts, Remotes: remotes}, out)
		if rep.Failed() {
			t.Fatal(rep.Findings)
		}
		a := rep.Artifacts[0]
		return fmt.Sprint(a.Digest, a.ContentDigest, a.Sources)
	}

	want := build(t, inOrder, Outputs{Dir: out})
	if got, err := os.ReadFile(filepath.Join(out, "a", "values.yaml")); string(got) != "winner: 3\nkey2: set\nkey0: set\nkey3: set\n" {
		t.Fatalf("the includes gave %q, %v", got, err)
	}
	proptest.Check(t, func(t *rapid.T) {
		if got := build(t, rapid.Permutation(inOrder).Draw(t, "order"), Outputs{}); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
