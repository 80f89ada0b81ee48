package sourcetest

import (
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// gitEnv shuts out the host's settings and makes commit hashes repeatable.
func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_AUTHOR_DATE=2024-01-02T03:04:05Z",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com", "GIT_COMMITTER_DATE=2024-01-02T03:04:05Z",
	}
}

// Repo is a Git repository that git itself maintains.
type Repo struct {
	Dir string
	t   testing.TB
}

// InitRepo makes dir a repository with a work tree, on the branch main.
func InitRepo(t testing.TB, dir string) *Repo {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	r := &Repo{Dir: dir, t: t}
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	return r
}

// Git runs git in the repository and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.GitWithInput("", args...)
}

// GitWithInput is Git with a standard input.
func (r *Repo) GitWithInput(input string, args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(r.t.Context(), "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.Dir, gitEnv(), strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes files, commits the whole work tree, and returns the hash.
func (r *Repo) Commit(files Files) string {
	r.t.Helper()
	files.Write(r.t, r.Dir)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change files")
	return r.Git("rev-parse", "HEAD")
}

// GitOptions configures StartGit.
type GitOptions struct {
	// Root holds the repositories. Root/NAME is served at URL/NAME.
	Root string
	// Username and Password are required of clients when Password is set.
	Username, Password string
	TLS                bool
	Wrap               Middleware
}

// StartGit serves repositories through git http-backend.
func StartGit(t testing.TB, opts GitOptions) *Server {
	t.Helper()
	git, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{
		Path:   git,
		Args:   []string{"http-backend"},
		Env:    append(gitEnv(), "GIT_PROJECT_ROOT="+opts.Root, "GIT_HTTP_EXPORT_ALL=1"),
		Stderr: io.Discard,
	}
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if username, password, _ := r.BasicAuth(); opts.Password != "" && (username != opts.Username || password != opts.Password) {
			// The answer repeats the secret, so that tests catch a client that prints it.
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "refused "+username+":"+password, http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}), opts.TLS, opts.Wrap)
}
