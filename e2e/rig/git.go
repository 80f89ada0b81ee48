package rig

import (
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// GitServer is Git's own smart HTTP server, open to anonymous reads.
type GitServer struct {
	dir    string
	server *httptest.Server
}

func startGit(g *group) (*GitServer, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("the end-to-end tests need Git: %w", err)
	}
	dir := filepath.Join(g.dir, "git")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return &GitServer{dir: dir, server: httptest.NewServer(&cgi.Handler{
		Path: git,
		Args: []string{"http-backend"},
		Env:  append(g.rig.environ(dir), "GIT_PROJECT_ROOT="+dir, "GIT_HTTP_EXPORT_ALL=1"),
	})}, nil
}

// Host serves what a workspace has committed as a new repository, makes that the
// workspace's origin, and returns its URL. Plain "git push" updates it.
func (s *GitServer) Host(t testing.TB, w Workspace) string {
	t.Helper()
	name := uniqueName(t) + ".git"
	url, bare := s.server.URL+"/"+name, filepath.Join(s.dir, name)
	w.Git(t, "clone", "--bare", ".", bare)
	w.Git(t, "remote", "add", "origin", url)
	w.Git(t, "remote", "set-url", "--push", "origin", bare)
	w.Git(t, "config", "push.default", "current")
	return url
}

// Git runs git in the workspace and returns its trimmed output.
func (w Workspace) Git(t testing.TB, args ...string) string {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	w = w.WithEnv("PATH=" + os.Getenv("PATH"))
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}
	return strings.TrimSpace(w.exec(t, git, append(identity, args...)).output(t))
}

// Commit commits every file to the branch main, and returns the commit's hash.
// It creates the repository if there is none.
func (w Workspace) Commit(t testing.TB, message string) string {
	t.Helper()
	if _, err := os.Stat(w.Path(".git")); err != nil {
		w.Git(t, "init", "--initial-branch=main")
	}
	w.Git(t, "add", "--all")
	w.Git(t, "commit", "--message", message)
	return w.Git(t, "rev-parse", "HEAD")
}
