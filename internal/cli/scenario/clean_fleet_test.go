package scenario

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const agingFleetConfig = `version: 1
history: %t
artifacts:
  - {name: a, url: "oci://${REG}/a", include: [{fromPath: a}]}
  - {name: b, url: "oci://${REG}/b", include: [{fromPath: b}]}
  - {name: root, url: "oci://${REG}/root", include: [{sync: [a, b]}]}
`

// agingFleet is two signed apps and a root that pins them, over many commands. Its registry
// fails the test as soon as a deletion leaves a tag or a pin that a cluster cannot use.
type agingFleet struct {
	*signedFleet
	server *registrytest.Registry
	// commits counts the edits. Each is a minute later than the one before.
	commits int

	// mu makes requests take turns, and guards the rest.
	mu    sync.Mutex
	store http.Handler
	// runs has those under way, by their user agent.
	runs    map[string]*fleetRun
	started int
	// whole has each REPO@DIGEST that has been usable since it was uploaded.
	whole map[string]bool
}

// fleetRun is a command under way.
type fleetRun struct {
	// killAfter, unless 0, is the number of the write to a manifest that is the run's last request.
	killAfter int
	// before, unless nil, is called ahead of each request, and may run other commands.
	before func(req *http.Request)

	writes int
	kill   func()
}

func (run *fleetRun) isKilled() bool { return run.killAfter > 0 && run.writes >= run.killAfter }

func newAgingFleet(t *testing.T, profile registrytest.Profile, history bool) *agingFleet {
	t.Helper()
	key, err := fleetKey()
	f := &agingFleet{
		signedFleet: &signedFleet{t: t, dir: t.TempDir(), key: key.public, signer: key.signer},
		runs:        map[string]*fleetRun{}, whole: map[string]bool{},
	}
	f.must(err)
	f.server = registrytest.Start(t, registrytest.Like(profile), registrytest.WithHook(f.serve))
	f.server.Create(fleetRepos...)
	f.write("fluxpack.yaml", fmt.Sprintf(agingFleetConfig, history))
	f.commit("1", "a", "b")
	return f
}

func (f *agingFleet) commit(value string, apps ...string) {
	f.commits++
	for _, app := range apps {
		const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: apps}, data: {v: %q}}\n"
		f.write(app+"/cm.yaml", fmt.Sprintf(object, app, value))
	}
}

func (f *agingFleet) serve(w http.ResponseWriter, req *http.Request, next http.Handler) {
	f.mu.Lock()
	run := f.runs[req.UserAgent()]
	f.mu.Unlock()
	if run != nil && run.before != nil {
		run.before(req)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.store = next
	if run == nil || run.isKilled() {
		registrytest.Refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "this run is dead")
		return
	}
	if req.Method == http.MethodDelete || req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/manifests/") {
		if run.writes++; run.isKilled() {
			run.kill()
			w = httptest.NewRecorder()
		}
	}
	next.ServeHTTP(w, req)
	if req.Method == http.MethodDelete && run.before == nil {
		f.auditAll("DELETE " + req.URL.Path)
	}
}

// auditAll judges each tag and the version of each record. A killed push may leave an unfinished version under its content tag.
func (f *agingFleet) auditAll(after string) {
	a := audit{f.store, f.key}
	for _, repo := range fleetRepos {
		mustBeWhole := map[string]string{}
		for tag, digest := range f.server.Tags(repo) {
			switch {
			case strings.HasPrefix(tag, "sha256-"):
			case strings.HasPrefix(tag, "history-"):
				mustBeWhole[decoded[v1.IndexManifest](a.get(repo, "manifests", tag)).Manifests[0].Digest.String()] = tag
			case !strings.HasPrefix(tag, "content-") || f.whole[repo+"@"+digest] || a.usable(repo, digest) == nil:
				mustBeWhole[digest] = tag
			}
		}
		for key := range f.whole {
			if strings.HasPrefix(key, repo+"@") {
				delete(f.whole, key)
			}
		}
		for digest, tag := range mustBeWhole {
			f.whole[repo+"@"+digest] = true
			if err := a.usable(repo, digest); err != nil {
				f.t.Errorf("%s: after %s, %s:%s is unusable: %v", f.doing, after, repo, tag, err)
			}
		}
	}
}

// command is one of the pipeline's.
type command func(ctx context.Context, req pipeline.Request) *report.Report

// run shares nothing with the run before it but the signer.
func (f *agingFleet) run(run *fleetRun, do command) *report.Report {
	ctx, kill := context.WithCancel(f.t.Context())
	defer kill()
	f.mu.Lock()
	f.started++
	agent := fmt.Sprint("run-", f.started)
	run.kill, f.runs[agent] = kill, run
	f.mu.Unlock()

	lookup := func(name string) (string, bool) { return f.server.Host, name == "REG" }
	cfg, err := config.Load(filepath.Join(f.dir, "fluxpack.yaml"), lookup, limit.Limits{})
	f.must(err)
	env := map[string]string{"SOURCE_DATE_EPOCH": strconv.Itoa(1_700_000_000 + 60*f.commits)}
	client := registry.New(registry.Options{UserAgent: agent, Retry: transport.Retry{Backoff: time.Microsecond}})
	rep := do(ctx, pipeline.Request{
		Config: cfg, Progress: noProgress{},
		Remotes: source.Options{Registry: client, Dir: f.dir, Getenv: func(name string) string { return env[name] }},
	})

	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.runs, agent)
	if len(f.runs) == 0 {
		f.auditAll("the command")
	}
	return rep
}

// finish runs a command that meets no fault and must succeed.
func (f *agingFleet) finish(do command) *report.Report {
	f.t.Helper()
	rep := f.run(&fleetRun{}, do)
	if rep.Failed() {
		f.t.Fatalf("%s: %v", f.doing, rep.Findings)
	}
	return rep
}

func (f *agingFleet) publishing(tags ...string) pipeline.Publishing {
	return pipeline.Publishing{Tags: tags, Signer: f.signer, Leave: guard.Leave{AllowOlder: true}}
}

func (f *agingFleet) pushing(tags ...string) command {
	return func(ctx context.Context, req pipeline.Request) *report.Report {
		return pipeline.Push(ctx, req, f.publishing(tags...), "")
	}
}

func (f *agingFleet) promoting(ctx context.Context, req pipeline.Request) *report.Report {
	return pipeline.Promote(ctx, req, pipeline.Origin{Tag: "latest"}, f.publishing("production"))
}

func (f *agingFleet) rollingBack(tag string, names ...string) command {
	return func(ctx context.Context, req pipeline.Request) *report.Report {
		req.Names = names
		return pipeline.Rollback(ctx, req, pipeline.Tracking{Tag: tag}, "", f.publishing())
	}
}

func resuming(tag string) command {
	return func(ctx context.Context, req pipeline.Request) *report.Report {
		return pipeline.Resume(ctx, req, pipeline.Tracking{Tag: tag}, false)
	}
}

func cleaning(opts pipeline.Cleaning, names ...string) command {
	return func(ctx context.Context, req pipeline.Request) *report.Report {
		req.Names = names
		return pipeline.Clean(ctx, req, opts)
	}
}

func keeping(n int) pipeline.Cleaning { return pipeline.Cleaning{Versions: true, Keep: n} }

// release commits a value to both apps and pushes it. It returns the root's digest.
func (f *agingFleet) release(value string) string {
	f.t.Helper()
	f.commit(value, "a", "b")
	f.finish(f.pushing())
	return f.server.Digest("root", "latest")
}

// tagged returns the sorted tags of a repository that start with prefix.
func (f *agingFleet) tagged(repo, prefix string) (tags []string) {
	for tag := range f.server.Tags(repo) {
		if strings.HasPrefix(tag, prefix) {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	return tags
}

// expectVersions checks that each repository has n versions, and the signatures of no other.
func (f *agingFleet) expectVersions(n int) {
	f.t.Helper()
	for _, repo := range fleetRepos {
		if got := f.tagged(repo, "content-"); len(got) != n {
			f.t.Errorf("%s: %s has %d versions, want %d: %q", f.doing, repo, len(got), n, f.tagged(repo, ""))
		}
		for _, tag := range f.tagged(repo, "sha256-") {
			if f.server.Digest(repo, strings.Replace(strings.TrimSuffix(tag, ".sig"), "-", ":", 1)) == "" {
				f.t.Errorf("%s: %s:%s has outlived its version", f.doing, repo, tag)
			}
		}
	}
}
