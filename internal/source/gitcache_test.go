package source_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
	"github.com/fluxpack/fluxpack/internal/transport"
)

func gitEnvIn(cacheDir string) driver.Env {
	return driver.Env{Getenv: os.Getenv, Cache: cache.New(cacheDir), Retry: transport.Retry{Attempts: 1}}
}

// fetchCommit skips Resolve, as a locked run does, and checks the files if it succeeds.
func fetchCommit(t *testing.T, env driver.Env, commit string, want files, lines ...string) error {
	t.Helper()
	d, err := git.New(parse(t, lines...), env)
	must(t, err)
	defer func() { must(t, errors.Join(d.Close(), d.Close())) }()
	got, err := d.Fetch(t.Context(), driver.Pin{Commit: commit})
	if err == nil {
		wantFiles(t, &source.Snapshot{Files: got}, want)
	}
	return err
}

func TestGitCache(t *testing.T) {
	repo, want, dir := newRepo(t), sample(true), t.TempDir()
	commit := repo.Commit(want)
	var requests atomic.Int32
	server := serveRepo(t, repo, sourcetest.GitOptions{Username: "git", Password: rightSecret, Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			next.ServeHTTP(w, r)
		})
	}})
	address, online, offline := "git: "+server.URL+"/repo", gitEnvIn(dir), gitEnvIn(dir)
	offline.Offline = true
	missThenHit := func() {
		t.Helper()
		if err := fetchCommit(t, offline, commit, want, address); !errors.Is(err, driver.ErrNotCached) || requests.Load() != 0 {
			t.Fatalf("offline: %v after %d requests", err, requests.Load())
		}
		must(t, fetchCommit(t, online, commit, want, address, "auth: {passwordEnv: RIGHT}"))
		requests.Store(0)
		for _, env := range []driver.Env{online, offline} {
			must(t, fetchCommit(t, env, commit, want, address, "auth: {passwordEnv: UNSET}"))
		}
		if n := requests.Load(); n != 0 {
			t.Fatalf("a warm cache made %d requests", n)
		}
	}
	missThenHit()

	entries, err := filepath.Glob(filepath.Join(dir, "*", "[0-9a-f]*"))
	if err != nil || len(entries) != 3 {
		t.Fatalf("want a pack, an index and a record: %v %v", entries, err)
	}
	for _, entry := range entries {
		must(t, os.WriteFile(entry, []byte("damaged"), 0o600))
		missThenHit()
	}
}

func TestGitPinnedCommit(t *testing.T) {
	repo := newRepo(t)
	base := repo.Commit(version("0"))
	pinned := repo.Commit(version("1"))
	repo.Commit(version("2"))
	server := serveRepo(t, repo, sourcetest.GitOptions{})
	fetch := func(selector string) error {
		return fetchCommit(t, gitEnvIn(t.TempDir()), pinned, version("1"), "git: "+server.URL+"/repo", selector)
	}
	must(t, fetch("branch: main"))
	must(t, fetch("branch: deleted"))

	repo.Git("update-ref", "refs/pull/7/head", "HEAD")
	repo.Git("reset", "-q", "--hard", base)
	must(t, fetch("ref: refs/pull/7/head"))

	repo.Git("update-ref", "-d", "refs/pull/7/head")
	for _, byHash := range []string{"false", "true"} {
		repo.Git("config", "uploadpack.allowReachableSHA1InWant", byHash)
		if found := report.Findings(fetch("branch: main")); len(found) != 1 || found[0].Rule != report.RuleSource {
			t.Errorf("a commit that is gone: %v", found)
		}
	}
	server.Close()
	if err := fetch("branch: main"); !report.IsRemote(err) {
		t.Errorf("a dead server: %v", err)
	}
}
