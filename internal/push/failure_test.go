package push_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

func (r *rig) three(artifacts []*pack.Artifact) []push.Target {
	return []push.Target{
		r.target("a", artifacts[0], "latest", "v1"), r.target("b", artifacts[1], "latest", "v1"), r.target("c", artifacts[2], "latest", "v1"),
	}
}

func buildThree(t *testing.T) []*pack.Artifact {
	t.Helper()
	return []*pack.Artifact{build(t, "a", "r1"), build(t, "b", "r1"), build(t, "c", "r1")}
}

func TestStepsEndForAllBeforeTheNext(t *testing.T) {
	r := start(t)
	client := r.client()
	plans, err := push.Prepare(t.Context(), client, r.three(buildThree(t)), nil)
	if err != nil {
		t.Fatal(err)
	}
	finished := 0
	err = push.Apply(t.Context(), client, guarded(t.Context(), client, plans), nil, func(p *push.Plan) {
		finished++
		r.check(p, report.Pushed, p.Artifact.Manifest.Digest)
	})
	var steps []int
	for _, req := range r.Requests() {
		if req.IsWrite() {
			steps = append(steps, map[string]int{"v1": 1, "latest": 2}[path.Base(req.Path)])
		}
	}
	if err != nil || finished != 3 || !slices.IsSorted(steps) {
		t.Errorf("%v, %d finished, after %v", err, finished, r.Requests())
	}
}

// TestEachRequestFailsInTurn fails the nth request of a push, for every n.
// With retries the push recovers, and without them the next one does.
func TestEachRequestFailsInTurn(t *testing.T) {
	artifacts := buildThree(t)
	for name, fault := range map[string]registrytest.Hook{"refused": registrytest.Unavailable, "answer lost": registrytest.LoseAnswer} {
		for _, attempts := range []int{1, 3} {
			t.Run(fmt.Sprintf("%s, %d attempts", name, attempts), func(t *testing.T) {
				failures := 0
				for n := int32(1); ; n++ {
					var seen atomic.Int32
					isNth := func(*http.Request) bool { return seen.Add(1) == n }
					r := start(t, registrytest.ImmutableTags(), registrytest.WithHook(registrytest.When(isNth, fault)))
					r.attempts = attempts
					plans, err := r.run(r.three(artifacts)...)
					if seen.Load() < n {
						break
					}
					if err != nil {
						failures++
						wantOne(t, err, report.RuleRemote)
						checkHalfDone(r, plans)
						if plans, err = r.run(r.three(artifacts)...); err != nil {
							t.Fatalf("after failing request %d: %v", n, err)
						}
					}
					for _, p := range plans {
						for _, tag := range []string{"latest", "v1", p.Artifact.ContentTag} {
							r.holds(p.Repository.Path, tag, p.Artifact.Manifest.Digest)
						}
					}
					r.Close()
				}
				if (failures > 0) != (attempts == 1) {
					t.Errorf("%d runs failed", failures)
				}
			})
		}
	}
}

// checkHalfDone checks that the statuses are true, and that no watched tag moved before every other tag.
func checkHalfDone(r *rig, plans []*push.Plan) {
	r.t.Helper()
	moved := slices.ContainsFunc(plans, func(p *push.Plan) bool { return r.Digest(p.Repository.Path, "latest") != "" })
	for _, p := range plans {
		if p.Status != report.Failed {
			r.check(p, report.Pushed, p.Digest)
		}
		if moved {
			r.holds(p.Repository.Path, "v1", p.Digest)
			r.holds(p.Repository.Path, p.Artifact.ContentTag, p.Digest)
		}
	}
}

func TestBrokenUploadStartsOver(t *testing.T) {
	var broken atomic.Bool
	isFirstPut := func(req *http.Request) bool { return req.Method == http.MethodPut && !broken.Swap(true) }
	r := start(t, registrytest.WithHook(registrytest.When(isFirstPut, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		registrytest.Refuse(w, http.StatusNotFound, "BLOB_UPLOAD_UNKNOWN", "no such upload")
	})))
	a := build(t, "one", "r1")
	r.push(r.target("app", a, "latest"), report.Pushed, a.Manifest.Digest)
}

func TestFailingHostIsReportedOnce(t *testing.T) {
	const n = 300
	a := build(t, "one", "r1")
	for want, breakIt := range map[string]func(*rig){
		"cannot be reached": func(r *rig) { r.Close() },
		"401":               func(r *rig) { r.credentials = "ci:wrong" },
		"503": func(r *rig) {
			r.SetHook(registrytest.When(func(req *http.Request) bool {
				return strings.Contains(req.URL.Path, "/manifests/")
			}, registrytest.Unavailable))
		},
	} {
		r := start(t)
		r.attempts = 1
		breakIt(r)
		var targets []push.Target
		for i := range n {
			targets = append(targets, r.target(fmt.Sprint("app", i), a, "latest"))
		}
		_, err := r.run(targets...)
		wantOne(t, err, report.RuleRemote, want)
		if sent := len(r.Requests()); sent > n/3 {
			t.Errorf("%s: sent %d requests", want, sent)
		}
	}
}

func TestCancellationMovesNoTag(t *testing.T) {
	r := start(t)
	client := r.client()
	plans, err := push.Prepare(t.Context(), client, r.three(buildThree(t)), nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.SetHook(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		cancel()
		next.ServeHTTP(w, req)
	})
	if err := push.Apply(ctx, client, guarded(ctx, client, plans), nil, nil); !errors.Is(err, context.Canceled) ||
		len(report.Findings(err)) != 1 {
		t.Errorf("got %v", err)
	}
	for _, p := range plans {
		if p.Status != report.Failed || r.Digest(p.Repository.Path, "latest") != "" {
			t.Errorf("%s is %s", p.Name, p.Status)
		}
	}
}
