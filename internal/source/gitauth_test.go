package source_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// isolateLogins hides the host's keys, tokens and helpers, and returns a new home.
func isolateLogins(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"SSH_AUTH_SOCK", "SSH_KNOWN_HOSTS", "GITHUB_ACTIONS", "CI_JOB_TOKEN"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	return home
}

func TestGitKeysMustFitTheScheme(t *testing.T) {
	for _, key := range []string{"sshKeyFile", "sshKeyEnv", "knownHostsFile"} {
		fail(t, "git: https://127.0.0.1:1/a", "auth: {"+key+": X}").blamesInput(key + " does not apply").at(1)
	}
	for _, local := range []string{"git: repo", "git: file:///repo"} {
		fail(t, local, keyFromEnv).blamesInput("sshKeyEnv does not apply").at(1)
	}
	fail(t, "git: ssh://127.0.0.1:1/a", "caFile: ca.pem").blamesInput("caFile does not apply").at(1)
}

func TestGitJobTokens(t *testing.T) {
	for _, ci := range []struct{ server, token, username string }{
		{"GITHUB_SERVER_URL", "GITHUB_TOKEN", "x-access-token"},
		{"CI_SERVER_URL", "CI_JOB_TOKEN", "gitlab-ci-token"},
	} {
		t.Run(ci.token, func(t *testing.T) {
			isolateLogins(t)
			repo := newRepo(t)
			repo.Commit(version("1"))
			private := serveRepo(t, repo, sourcetest.GitOptions{Username: ci.username, Password: rightSecret})
			var shown atomic.Int32
			public := serveRepo(t, repo, sourcetest.GitOptions{Wrap: func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.Header.Get("Authorization") != "" {
						shown.Add(1)
						w.WriteHeader(http.StatusForbidden)
						return
					}
					next.ServeHTTP(w, r)
				})
			}})
			git := "git: " + private.URL + "/repo"
			t.Setenv(ci.server, private.URL)
			t.Setenv(ci.token, rightSecret)
			if ci.token == "GITHUB_TOKEN" {
				fail(t, git).blamesRemote("HTTP 401")
				t.Setenv("GITHUB_ACTIONS", "true")
			}
			wantFiles(t, open(t, git), version("1"))
			fail(t, git, "auth: {passwordEnv: WRONG}").blamesRemote("HTTP 401")
			t.Setenv(ci.token, wrongSecret)
			fail(t, git).blamesRemote(ci.token + " was refused")

			for server, want := range map[string]int32{
				public.URL + "/": 1, private.URL: 0, "": 0,
				strings.Replace(public.URL, "http:", "https:", 1):        0,
				strings.Replace(public.URL, "127.0.0.1", "localhost", 1): 0,
			} {
				t.Setenv(ci.server, server)
				wantFiles(t, open(t, "git: "+public.URL+"/repo"), version("1"))
				if got := shown.Swap(0); got != want {
					t.Errorf("the token of %q went to %s %d times, want %d", server, public.URL, got, want)
				}
			}
		})
	}
}

func TestGitCredentialHelpers(t *testing.T) {
	home, repo := isolateLogins(t), newRepo(t)
	repo.Commit(version("1"))
	server := serveRepo(t, repo, sourcetest.GitOptions{Username: "ci", Password: rightSecret})
	as := func(user string) string { return strings.Replace(server.URL, "//", "//"+user+"@", 1) }
	git, ran := "git: "+server.URL+"/repo", filepath.Join(home, "ran")
	write := func(name, text string) { must(t, os.WriteFile(filepath.Join(home, name), []byte(text+"\n"), 0o700)) }

	write(".gitconfig", "[credential]\nhelper = store")
	write(".git-credentials", as("other:"+wrongSecret)+"\n"+as("ci:"+rightSecret))
	fail(t, git).blamesRemote("credential helper was refused")
	wantFiles(t, open(t, "git: "+as("ci")+"/repo"), version("1"))
	write(".git-credentials", as("ci:"+rightSecret))
	wantFiles(t, open(t, git), version("1"))
	fail(t, git, "auth: {username: ci, passwordEnv: WRONG}").blamesRemote("HTTP 401")
	other := serveRepo(t, repo, sourcetest.GitOptions{Username: "ci", Password: rightSecret})

	write("spy", "#!/bin/sh\ntouch "+ran)
	t.Setenv("GIT_ASKPASS", filepath.Join(home, "spy"))
	t.Setenv("SSH_ASKPASS", filepath.Join(home, "spy"))
	fail(t, "git: "+other.URL+"/repo").blamesRemote("HTTP 401", "auth.passwordEnv")
	write(".gitconfig", "[credential]\nhelper = "+filepath.Join(home, "spy"))
	open(t, "git: "+serveRepo(t, repo, sourcetest.GitOptions{}).URL+"/repo")
	fail(t, "git: "+as("ci%0dhost=other")+"/repo").blamesRemote("HTTP 401")
	if _, err := os.Stat(ran); err == nil {
		t.Error("there was a prompt, or a helper ran without need")
	}

	write(".gitconfig", "[credential]\nhelper = \"!sleep 5 #\"")
	opts := options(t)
	opts.Retry.Stall = 500 * time.Millisecond
	if _, err := source.Open(t.Context(), parse(t, git), opts); err == nil || !strings.Contains(err.Error(), "no answer came") {
		t.Errorf("with a silent helper: %v", err)
	}
	t.Setenv("PATH", home)
	fail(t, git).blamesRemote("HTTP 401", "auth.passwordEnv")
}
