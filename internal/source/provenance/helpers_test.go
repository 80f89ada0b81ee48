package provenance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	webURL = "https://git.example.com/team/config"
	sshURL = "git@git.example.com:team/config.git"
)

var committed = time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC)

type env map[string]string

func (e env) get(name string) string { return e[name] }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

// gitCommand is git without the host's configuration, and with local remotes only.
func gitCommand(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "git", args...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ALLOW_PROTOCOL=file",
		"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_AUTHOR_DATE=2001-01-01T00:00:00Z",
		"GIT_COMMITTER_NAME=C 3", "GIT_COMMITTER_EMAIL=c@example.com", "GIT_COMMITTER_DATE=2024-05-06T09:08:09+02:00",
	}
	return cmd
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := gitCommand(t, dir, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	name = filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(content), 0o644))
}

// newCheckout returns a repository on main with one commit, and that commit.
func newCheckout(t *testing.T, initFlags ...string) (dir, id string) {
	t.Helper()
	dir = tempDir(t)
	git(t, dir, append([]string{"init", "-b", "main"}, initFlags...)...)
	git(t, dir, "remote", "add", "origin", sshURL)
	write(t, dir, "apps/web/cm.yaml", "a: 1")
	write(t, dir, "docs/index.md", "")
	git(t, dir, "add", ".")
	git(t, dir, "commit", "-m", "First", "-m", "committer X <x@example.com> 1 +0000")
	return dir, git(t, dir, "rev-parse", "HEAD")
}

func fileURL(dir string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/") }
