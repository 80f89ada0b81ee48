package source_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func httpGitFixture(t *testing.T, content files, wrap sourcetest.Middleware) fixture {
	repo := newRepo(t)
	repo.Commit(content)
	server := serveRepo(t, repo, sourcetest.GitOptions{Username: "ci", Password: rightSecret, Wrap: wrap})
	git, auth := "git: "+server.URL+"/repo", "auth: {username: ci, passwordEnv: RIGHT}"
	return fixture{
		good:    []string{git, auth},
		missing: []string{git, auth, "tag: absent"},
		denied:  []string{git, "auth: {username: ci, passwordEnv: WRONG}"},
		url:     server.URL + "/repo",
		stop:    server.Close,
		publish: func(content files) { repo.Commit(content) },
	}
}

func TestGitDownloadsHistoryOnlyWhenItMust(t *testing.T) {
	repo := newRepo(t)
	repo.Commit(version("0"))
	repo.Commit(version("1"))
	repo.Git("tag", "-am", "Release", "v1")
	middle := repo.Commit(version("2"))
	repo.Commit(version("3"))
	repo.Git("clone", "-q", "--bare", "--depth=2", "file://"+repo.Dir, "../shallow")
	var deep atomic.Int32
	server := serveRepo(t, repo, sourcetest.GitOptions{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			if r.Method == http.MethodPost && !bytes.Contains(body, []byte("deepen 1\n")) {
				deep.Add(1)
			}
			next.ServeHTTP(w, r)
		})
	}})
	check := func(name, selector, want string, wantDeep int32) {
		t.Helper()
		wantFiles(t, open(t, "git: "+server.URL+"/"+name, selector), version(want))
		if got := deep.Swap(0); got != wantDeep {
			t.Errorf("%s of %s: %d downloads of history, want %d", selector, name, got, wantDeep)
		}
	}
	check("repo", "branch: main", "3", 0)
	check("repo", "tag: v1", "1", 0)
	check("repo", "commit: "+middle, "2", 1)
	check("shallow", "commit: "+middle, "2", 1)
	repo.Git("config", "uploadpack.allowReachableSHA1InWant", "true")
	check("repo", "commit: "+middle, "2", 0)
	fail(t, "git: "+server.URL+"/repo", "commit: "+strings.Repeat("a", 40)).blamesInput("has no commit")
}

func TestGitCredentials(t *testing.T) {
	repo := newRepo(t)
	repo.Commit(version("1"))
	server := serveRepo(t, repo, sourcetest.GitOptions{Username: "git", Password: rightSecret})
	as := func(user string) string { return "git: " + strings.Replace(server.URL, "//", "//"+user, 1) + "/repo" }

	for _, lines := range [][]string{
		{as("git:" + rightSecret + "@")},
		{as("git:" + wrongSecret + "@"), "auth: {passwordEnv: RIGHT}"},
		{as(""), "auth: {passwordEnv: RIGHT}"},
	} {
		if got := open(t, lines...).URL; got != server.URL+"/repo" {
			t.Errorf("URL = %q", got)
		}
	}
	fail(t, as("")).blamesRemote("HTTP 401", "auth.passwordEnv")
	fail(t, as("git:"+wrongSecret+"@")).blamesRemote("HTTP 401", "credentials are valid")
	fail(t, as(wrongSecret+"@")).blamesRemote("HTTP 401")
	fail(t, as("git:"+rightSecret+"@")+"-typo").blamesRemote("HTTP 404")
	fail(t, as(""), "auth: {passwordEnv: UNSET}").blamesInput("UNSET is not set").at(1)
	fail(t, as(""), "auth: {passwordEnv: ghp_"+secret+"}").blamesInput("not its value").at(1)
	server.Close()
	fail(t, as(rightSecret+"@")).blamesRemote()
}

func TestGitCredentialsStayWithTheirHost(t *testing.T) {
	repo := newRepo(t)
	repo.Commit(version("1"))
	other := serveRepo(t, repo, sourcetest.GitOptions{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Errorf("%s %s took credentials to another host", r.Method, r.URL)
			}
			next.ServeHTTP(w, r)
		})
	}})
	home := serveRepo(t, repo, sourcetest.GitOptions{Username: "git", Password: rightSecret, Wrap: func(next http.Handler) http.Handler {
		const refs = "/repo/info/refs?service=git-upload-pack"
		mux := http.NewServeMux()
		mux.Handle("/renamed/", http.RedirectHandler(refs, http.StatusMovedPermanently))
		mux.Handle("/moved/", http.RedirectHandler(other.URL+refs, http.StatusMovedPermanently))
		mux.Handle("/", next)
		return mux
	}})
	for _, name := range []string{"/renamed", "/moved"} {
		wantFiles(t, open(t, "git: "+home.URL+name, "auth: {passwordEnv: RIGHT}"), version("1"))
	}
}

func TestGitCAFileIsPerSource(t *testing.T) {
	repo := newRepo(t)
	repo.Commit(version("1"))
	server := serveRepo(t, repo, sourcetest.GitOptions{TLS: true})
	git := "git: " + server.URL + "/repo"
	wantFiles(t, open(t, git, "caFile: "+server.CAFile), version("1"))
	fail(t, git).blamesRemote("certificate", "set caFile")
	fail(t, git, "caFile: "+filepath.Join(repo.Dir, "absent.pem")).blamesInput("absent.pem").at(1)
}

// spoil lets answer stand in for the server's answer to the requests that match.
func spoil(match func(*http.Request) bool, answer func(w http.ResponseWriter, genuine []byte)) sourcetest.Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !match(r) {
				next.ServeHTTP(w, r)
				return
			}
			genuine := httptest.NewRecorder()
			next.ServeHTTP(genuine, r)
			answer(w, genuine.Body.Bytes())
		})
	}
}

func webPage(w http.ResponseWriter, _ []byte) {
	_, _ = io.WriteString(w, "<html><body>Log in</body></html>")
}
func halfAnswer(w http.ResponseWriter, genuine []byte) { _, _ = w.Write(genuine[:len(genuine)/2]) }
func noAnswer(http.ResponseWriter, []byte)             {}
func hangUp(http.ResponseWriter, []byte)               { panic(http.ErrAbortHandler) }
func serverError(w http.ResponseWriter, _ []byte)      { w.WriteHeader(http.StatusInternalServerError) }

var spoiledAnswers = map[string]func(http.ResponseWriter, []byte){
	"web page": webPage, "half": halfAnswer, "nothing": noAnswer, "hang up": hangUp, "error": serverError,
}

func TestGitBrokenServer(t *testing.T) {
	repo := newRepo(t)
	repo.Commit(sample(true))
	for name, answer := range spoiledAnswers {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			t.Run(name+" to "+method, func(t *testing.T) {
				wrap := spoil(func(r *http.Request) bool { return r.Method == method }, answer)
				server, tidy := serveRepo(t, repo, sourcetest.GitOptions{Wrap: wrap}), watchTemp(t)
				fail(t, "git: "+server.URL+"/repo").blamesRemote()
				tidy()
			})
		}
	}
}

// cutOnce breaks off the body of the first answer to a request that matches.
func cutOnce(match func(*http.Request) bool) sourcetest.Middleware {
	var done atomic.Bool
	return spoil(func(r *http.Request) bool { return match(r) && !done.Swap(true) }, halfAnswer)
}

func TestGitRepeatsABrokenDownload(t *testing.T) {
	f := httpGitFixture(t, sample(true), cutOnce(func(r *http.Request) bool { return r.Method == http.MethodPost }))
	wantFiles(t, open(t, f.good...), sample(true))
}
