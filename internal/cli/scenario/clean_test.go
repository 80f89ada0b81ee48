package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/pipeline"
)

func TestCleanKilledAtEachDeletionIsFinished(t *testing.T) {
	t.Parallel()
	for _, profile := range []registrytest.Profile{registrytest.GitLab, registrytest.ACR} {
		t.Run(profile.Name, func(t *testing.T) {
			t.Parallel()
			profile.ConfigTypes = nil // so that it takes bundles
			f := newAgingFleet(t, profile, true)
			for i := range 3 {
				f.release(fmt.Sprint(i))
			}
			// Each run gets one deletion further.
			kills := 0
			for ; kills < 100; kills++ {
				run := &fleetRun{killAfter: 1}
				f.run(run, cleaning(keeping(1)))
				if !run.isKilled() {
					break
				}
			}
			if kills < 2*3*3 || kills == 100 {
				t.Errorf("%d runs were killed", kills)
			}
			f.expectVersions(1)
		})
	}
}

func TestCleanKeepsWhatRollbacksNeed(t *testing.T) {
	t.Parallel()
	f := newAgingFleet(t, registrytest.Profile{}, true)
	var roots []string
	for i := range 5 {
		roots = append(roots, f.release(fmt.Sprint(i)))
	}
	// The root's old versions pin all of the app's.
	if rep := f.finish(cleaning(keeping(1), "a")); len(f.tagged("a", "content-")) != 5 {
		t.Errorf("it deleted what is pinned: %v", rep.Removals)
	}
	f.finish(f.rollingBack("latest", "root"))
	f.finish(cleaning(keeping(2)))
	if !f.run(&fleetRun{}, f.pushing()).Failed() {
		t.Error("the hold is gone")
	}
	f.finish(f.rollingBack("latest", "root"))
	if got := f.server.Digest("root", "latest"); got != roots[2] {
		t.Errorf("the second rollback gave %s, want %s", got, roots[2])
	}
	if f.server.Digest("root", roots[1]) != "" {
		t.Error("an older version is still there")
	}
}

func TestCleanCountsAgeFromWhenAVersionWasLastLive(t *testing.T) {
	t.Parallel()
	f := newAgingFleet(t, registrytest.Profile{}, true)
	f.release("years old by its commit")
	f.release("2")
	month := pipeline.Cleaning{Versions: true, OlderThan: 30 * 24 * time.Hour, Now: time.Now().AddDate(0, 0, 29)}
	if rep := f.finish(cleaning(month)); len(rep.Removals) > 0 {
		t.Errorf("after 29 days it deleted %v", rep.Removals)
	}
	month.Now = time.Now().AddDate(0, 0, 31)
	f.finish(cleaning(month))
	f.expectVersions(1)
}

func TestCleanBoundsTheRecordsOfATagThatFlips(t *testing.T) {
	t.Parallel()
	f := newAgingFleet(t, registrytest.Profile{}, true)
	f.release("a")
	f.release("once")
	for i := range 10 {
		f.release([]string{"a", "b"}[i%2])
		f.finish(cleaning(keeping(3)))
	}
	f.expectVersions(3)
	if records := f.tagged("root", "history-"); len(records) > 5 {
		t.Errorf("the records are %q", records)
	}
}

func TestCleanDeletesNothingIfAReadingFails(t *testing.T) {
	t.Parallel()
	f := newAgingFleet(t, registrytest.Profile{}, true)
	f.release("1")
	f.release("2")
	state := func() []map[string]string {
		return []map[string]string{f.server.Tags("a"), f.server.Tags("b"), f.server.Tags("root")}
	}
	want := state()
	f.server.Reset()
	dry := keeping(1)
	dry.DryRun = true
	if rep := f.finish(cleaning(dry)); len(rep.Removals) == 0 || f.server.Writes() > 0 {
		t.Fatalf("the dry run listed %v, with %d writes", rep.Removals, f.server.Writes())
	}
	paths := map[string]bool{}
	for _, req := range f.server.Requests() {
		paths[req.Path] = true
	}
	for path := range paths {
		f.server.SetHook(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			if req.URL.Path == path {
				registrytest.Refuse(w, http.StatusForbidden, "DENIED", "not this one")
				return
			}
			f.serve(w, req, next)
		})
		if path != "/v2/" && !f.run(&fleetRun{}, cleaning(keeping(1))).Failed() {
			t.Errorf("it succeeded without %s", path)
		}
		if diff := cmp.Diff(want, state()); diff != "" {
			t.Fatalf("without %s (-want +got):\n%s", path, diff)
		}
	}
}

// once returns a hook that calls do ahead of the first request with that method whose path holds text.
func once(method, text string, do func()) func(*http.Request) {
	var first sync.Once
	return func(req *http.Request) {
		if req.Method == method && strings.Contains(req.URL.Path, text) {
			first.Do(do)
		}
	}
}

func TestCleanSparesAPushUnderWay(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, value, at string
		history         bool
	}{
		{"new content, before it is signed", "new", ".sig", false},
		{"new content, before its record", "new", "/manifests/history-", true},
		{"new content, before the root's tag", "new", "/root/manifests/latest", false},
		{"old content, after its record", "0", "/root/manifests/latest", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newAgingFleet(t, registrytest.Profile{}, c.history)
			for i := range 3 {
				f.release(fmt.Sprint(i))
			}
			f.commit(c.value, "a", "b")
			deleted := 0
			cleanNow := func() { deleted = len(f.run(&fleetRun{}, cleaning(keeping(1))).Removals) }
			if rep := f.run(&fleetRun{before: once(http.MethodPut, c.at, cleanNow)}, f.pushing()); rep.Failed() || deleted == 0 {
				t.Errorf("the clean deleted %d things, and the push gave %v", deleted, rep.Findings)
			}
		})
	}
}

func TestPushOfContentThatACleanHasJustDeletedMovesNoTag(t *testing.T) {
	t.Parallel()
	f := newAgingFleet(t, registrytest.Profile{}, true)
	f.release("0")
	live := f.release("1")
	f.commit("0", "a", "b")
	cleanNow := func() { f.run(&fleetRun{}, cleaning(keeping(1))) }
	rep := f.run(&fleetRun{before: once(http.MethodPut, "/manifests/history-", cleanNow)}, f.pushing())
	if !rep.Failed() || f.server.Digest("root", "latest") != live {
		t.Errorf("the push gave %v", rep.Findings)
	}
	f.finish(f.pushing())
}

func TestCleanSparesWhatAPushTakesUpMeanwhile(t *testing.T) {
	t.Parallel()
	for _, history := range []bool{false, true} {
		// The push comes after the first reading, before the first deletion, or between the last look and the version's deletion.
		for _, moment := range []string{"reading", "first", "version"} {
			t.Run(fmt.Sprintf("%s/history=%t", moment, history), func(t *testing.T) {
				t.Parallel()
				f := newAgingFleet(t, registrytest.Profile{}, history)
				old := f.release("0")
				f.release("1")
				f.release("2")
				f.commit("0", "a", "b")
				revert := func() { f.run(&fleetRun{}, f.pushing()) }
				before := map[string]func(*http.Request){
					"reading": once(http.MethodGet, "/referrers/", revert),
					"first":   once(http.MethodDelete, "", revert),
					"version": once(http.MethodDelete, old, revert),
				}[moment]
				if rep := f.run(&fleetRun{before: before}, cleaning(keeping(1))); rep.Failed() {
					t.Error(rep.Findings)
				}
				if got := f.server.Digest("root", "latest"); got != old {
					t.Errorf("the root holds %q, want %s", got, old)
				}
			})
		}
	}
}

func TestCleanOfAPreviewNeverTakesLatest(t *testing.T) {
	t.Parallel()
	for _, profile := range []registrytest.Profile{{Name: "distribution"}, registrytest.ACR, {Name: "overeager"}} {
		t.Run(profile.Name, func(t *testing.T) {
			t.Parallel()
			f := newAgingFleet(t, profile, true)
			f.release("1")
			for _, value := range []string{"2", "3"} {
				f.commit(value, "a")
				f.finish(f.pushing("pr-7"))
			}
			run := &fleetRun{}
			if profile.Name == "overeager" {
				// This one deletes the manifest of a tag that it is asked to remove.
				run.before = func(req *http.Request) {
					if repo, isTag := strings.CutSuffix(req.URL.Path, "/manifests/pr-7"); isTag && req.Method == http.MethodDelete {
						req.URL.Path = repo + "/manifests/" + f.server.Digest(strings.TrimPrefix(repo, "/v2/"), "pr-7")
					}
				}
			}
			rep := f.run(run, cleaning(pipeline.Cleaning{Tags: []string{"pr-*"}}))
			// The preview of b is the manifest of its latest.
			isLeft := profile.Name != "distribution"
			if rep.Failed() || strings.Contains(fmt.Sprint(rep.Findings), "/b:pr-7 is left") != isLeft {
				t.Error(rep.Findings)
			}
			for _, repo := range fleetRepos {
				tags := strings.Join(f.tagged(repo, ""), " ")
				if f.server.Digest(repo, "latest") == "" || strings.Contains(tags, "pr-7") != (isLeft && repo == "b") {
					t.Errorf("%s has %s", repo, tags)
				}
			}
		})
	}
}

// foreign VARIABLE REPO:TAG [KEY=VALUE] publishes an artifact as another tool would.
func cmdForeign(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && (len(args) == 2 || len(args) == 3), "foreign VARIABLE REPO:TAG [KEY=VALUE]")
	repo, tag, _ := strings.Cut(args[1], ":")
	key, value, _ := strings.Cut(append(args, "by=another tool")[2], "=")
	layer := registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte(tag)}
	registryOf(ts, args[0]).Publish(repo, tag, map[string]string{key: value}, layer)
}
