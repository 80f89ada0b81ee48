package source_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

const withSubmodules = "submodules: true"

func besideRepo(t *testing.T, repo *sourcetest.Repo, name string) *sourcetest.Repo {
	return sourcetest.InitRepo(t, filepath.Join(filepath.Dir(repo.Dir), name))
}

// addSubmodule commits a submodule at dir. It returns the new commit, and the
// files that it has if the submodule has inner.
func addSubmodule(t *testing.T, repo *sourcetest.Repo, dir, url, commit string, inner files) (string, files) {
	all := files{
		".gitmodules": {Data: fmt.Sprintf("[submodule \"m\"]\npath = %s\nurl = %s\n[submodule \"stale\"]\npath = old\nurl = ../old\n", dir, url)},
	}
	all.Write(t, repo.Dir)
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+dir, ".gitmodules")
	repo.Git("commit", "-qm", "Add a submodule")
	for name, f := range inner {
		all[dir+"/"+name] = f
	}
	return repo.Git("rev-parse", "HEAD"), all
}

func TestGitSubmodules(t *testing.T) {
	repo := newRepo(t)
	lib, leaf := besideRepo(t, repo, "group/lib"), besideRepo(t, repo, "group/leaf")
	commit, want := addSubmodule(t, lib, "leaf", "../leaf", leaf.Commit(version("1")), version("1"))
	commit, want = addSubmodule(t, repo, "vendor/lib", "../group/lib", commit, want)
	leaf.Commit(version("2"))
	bothWays(t, repo, func(t *testing.T, git string) { wantFiles(t, open(t, git, withSubmodules), want) })

	t.Run("offline", func(t *testing.T) {
		server, online := serveRepo(t, repo, sourcetest.GitOptions{}), gitEnvIn(t.TempDir())
		address, offline := "git: "+server.URL+"/repo/", online
		offline.Offline = true
		must(t, fetchCommit(t, online, commit, files{".gitmodules": want[".gitmodules"], "vendor/lib": {Kind: tree.KindSubmodule}}, address))
		failure{t, fetchCommit(t, offline, commit, want, address, withSubmodules)}.blamesInput("/group/lib at sha1:", "not in the cache")
		must(t, fetchCommit(t, online, commit, want, address, withSubmodules))
		server.Close()
		must(t, fetchCommit(t, offline, commit, want, address, withSubmodules))
	})
	t.Run("clones", func(t *testing.T) {
		server, whole, bare := serveRepo(t, repo, sourcetest.GitOptions{}), t.TempDir(), t.TempDir()
		repo.Git("clone", "-q", "--recurse-submodules", server.URL+"/repo", whole)
		repo.Git("clone", "-q", "--bare", server.URL+"/repo", bare)
		wantFiles(t, open(t, "git: "+bare, withSubmodules), want)
		server.Close()
		must(t, os.RemoveAll(filepath.Join(whole, "vendor")))
		wantFiles(t, open(t, "git: "+whole, withSubmodules), want)
		fail(t, "git: "+bare, withSubmodules).blamesRemote("submodule vendor/lib")
	})
}

func TestGitSubmoduleRefusals(t *testing.T) {
	repo := newRepo(t)
	lib := besideRepo(t, repo, "lib")
	commit := lib.Commit(version("1"))
	git := "git: " + serveRepo(t, repo, sourcetest.GitOptions{}).URL + "/repo"
	for url, want := range map[string]string{
		lib.Dir: "may not read", "file://" + lib.Dir: "may not read", "../../lib": "climbs above", "": "no address",
		`"` + secret: "config format",
	} {
		addSubmodule(t, repo, "lib", url, commit, nil)
		fail(t, git, withSubmodules).blamesInput(want).at(1)
	}
	addSubmodule(t, repo, "lib", "../lib", strings.Repeat("a", 40), nil)
	fail(t, git, withSubmodules).blamesInput("submodule lib", "has no commit aaaa")
}

func TestGitSubmoduleDepth(t *testing.T) {
	repo, want := newRepo(t), version("1")
	commit := repo.Commit(want)
	repo.Git("rm", "-q", "version")
	for range 10 {
		commit, want = addSubmodule(t, repo, "in", "./", commit, maps.Clone(want))
	}
	wantFiles(t, open(t, "git: "+repo.Dir, withSubmodules), want)
	addSubmodule(t, repo, "in", "./", commit, nil)
	fail(t, "git: "+repo.Dir, withSubmodules).blamesInput("more than 10 deep")
}

func TestGitSubmoduleCredentialsStayWithTheirHost(t *testing.T) {
	repo := newRepo(t)
	commit := besideRepo(t, repo, "lib").Commit(version("1"))
	home := serveRepo(t, repo, sourcetest.GitOptions{Username: "git", Password: rightSecret})
	other := serveRepo(t, repo, sourcetest.GitOptions{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Errorf("%s %s took credentials to another port", r.Method, r.URL)
			}
			next.ServeHTTP(w, r)
		})
	}})
	for _, url := range []string{"../lib", home.URL + "/lib", other.URL + "/lib"} {
		_, want := addSubmodule(t, repo, "lib", url, commit, version("1"))
		wantFiles(t, open(t, "git: "+home.URL+"/repo", withSubmodules, "auth: {passwordEnv: RIGHT}"), want)
		wantFiles(t, open(t, "git: "+strings.Replace(home.URL, "//", "//git:"+rightSecret+"@", 1)+"/repo", withSubmodules), want)
	}
}

func TestGitSubmoduleOverSSH(t *testing.T) {
	s := newSSHSite(t, nil)
	_, want := addSubmodule(t, s.repo, "earlier", "./", s.repo.Git("rev-parse", "HEAD"), version("1"))
	maps.Copy(want, version("1"))
	hosts := filepath.Join(t.TempDir(), "hosts")
	must(t, os.Rename(filepath.Join(s.home, ".ssh", "known_hosts"), hosts))
	wantFiles(t, open(t, s.git, withSubmodules, "auth: {sshKeyEnv: KEY, knownHostsFile: "+hosts+"}"), want)
}
