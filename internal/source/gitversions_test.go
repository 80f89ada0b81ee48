package source_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// tagAt makes a tag on a commit of that version and committer time.
func tagAt(repo *sourcetest.Repo, tag string, seconds int) string {
	repo.Commit(version(tag))
	who := fmt.Sprintf("Test <test@example.com> %d +0000", seconds)
	text := fmt.Sprintf("tree %s\nauthor %s\ncommitter %s\n\nRelease\n", repo.Git("rev-parse", "HEAD^{tree}"), who, who)
	commit := repo.GitWithInput(text, "hash-object", "-w", "-t", "commit", "--stdin")
	repo.Git("tag", "-am", "Release", tag, commit)
	return commit
}

func TestGitSemVer(t *testing.T) {
	repo := newRepo(t)
	commits := map[string]string{}
	for tag, seconds := range map[string]int{
		"v1.9.0": 9, "v1.10.0": 1, "v1.11.0-rc.1": 1, "v1.12": 1,
		"2.0.0+a": 1, "2.0.0+b": 3, "2.0.0+c": 2, "3.0.0": 1, "v3.0.0": 1,
	} {
		commits[tag] = tagAt(repo, tag, 1700000000+seconds)
	}
	repo.Git("branch", "v1.99.0")
	bothWays(t, repo, func(t *testing.T, git string) {
		for constraint, tag := range map[string]string{"1.x": "v1.10.0", "~1.11.0-0": "v1.11.0-rc.1", "2.x": "2.0.0+b", "3.x": "v3.0.0"} {
			snapshot := open(t, git, "semver: "+constraint)
			wantRevision(t, snapshot, tag+"@sha1:"+commits[tag])
			wantFiles(t, snapshot, version(tag))
		}
		fail(t, git, "semver: 4.x").blamesInput(`"4.x"`, "v1.10.0, v1.9.0").at(1)
	})
}

func TestGitRef(t *testing.T) {
	repo := newRepo(t)
	one := repo.Commit(version("1"))
	repo.Git("tag", "-am", "Release", "v1")
	two := repo.Commit(version("2"))
	repo.Git("update-ref", "refs/pull/7/head", two)
	repo.Git("reset", "-q", "--hard", one)
	bothWays(t, repo, func(t *testing.T, git string) {
		pull := open(t, git, "ref: refs/pull/7/head")
		wantRevision(t, pull, "refs/pull/7/head@sha1:"+two)
		wantFiles(t, pull, version("2"))
		wantRevision(t, open(t, git, "ref: refs/tags/v1"), "refs/tags/v1@sha1:"+one)
		fail(t, git, "ref: refs/heads/mian").blamesInput(`did you mean "refs/heads/main"?`).at(1)
		fail(t, git, "ref: refs/pull").blamesInput("has no ref").at(1)
		fail(t, git, "ref: refs/../HEAD").blamesInput("has no ref").at(1)
	})
}

// Azure DevOps answers HTTP 400 to a client that does not ask for multi_ack.
func TestGitServerThatNeedsMultiACK(t *testing.T) {
	repo := newRepo(t)
	one := repo.Commit(version("1"))
	repo.Commit(version("2"))
	server := serveRepo(t, repo, sourcetest.GitOptions{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
				http.Error(w, "TF401041: Clients must support multi-ack.", http.StatusBadRequest)
				return
			}
			next.ServeHTTP(w, r)
		})
	}})
	wantFiles(t, open(t, "git: "+server.URL+"/repo"), version("2"))
	wantFiles(t, open(t, "git: "+server.URL+"/repo", "commit: "+one), version("1"))
}
