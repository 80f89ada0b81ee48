package source_test

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func diskGitFixture(t *testing.T, content files, _ sourcetest.Middleware) fixture {
	repo := sourcetest.InitRepo(t, t.TempDir())
	repo.Commit(content)
	return fixture{good: []string{"git: " + repo.Dir}, missing: []string{"git: " + repo.Dir, "branch: absent"}}
}

func version(v string) files { return files{"version": {Data: v}} }

// newRepo makes a repository that a server on its parent directory has at /repo.
func newRepo(t *testing.T) *sourcetest.Repo {
	return sourcetest.InitRepo(t, filepath.Join(t.TempDir(), "repo"))
}

func serveRepo(t *testing.T, repo *sourcetest.Repo, opts sourcetest.GitOptions) *sourcetest.Server {
	opts.Root = filepath.Dir(repo.Dir)
	return sourcetest.StartGit(t, opts)
}

// bothWays runs test on repo as a directory and through a server.
func bothWays(t *testing.T, repo *sourcetest.Repo, test func(t *testing.T, git string)) {
	t.Run("disk", func(t *testing.T) { test(t, "git: "+repo.Dir) })
	t.Run("http", func(t *testing.T) { test(t, "git: "+serveRepo(t, repo, sourcetest.GitOptions{}).URL+"/repo") })
}

func TestGitSelectors(t *testing.T) {
	repo := newRepo(t)
	one := repo.Commit(version("1"))
	repo.Git("tag", "light")
	two := repo.Commit(version("2"))
	repo.Git("tag", "-am", "Release", "v2.0.0")
	repo.Git("tag", "-am", "A tag of a tag", "nested", "v2.0.0")
	repo.Git("tag", "tree", "HEAD^{tree}")
	three := repo.Commit(version("3"))
	four := repo.Commit(version("4"))
	repo.Git("switch", "-qc", "team/release")
	five := repo.Commit(version("5"))

	bothWays(t, repo, func(t *testing.T, git string) {
		for _, c := range []struct{ selector, revision, version string }{
			{"", "team/release@sha1:" + five, "5"},
			{"branch: main", "main@sha1:" + four, "4"},
			{"tag: light", "light@sha1:" + one, "1"},
			{"tag: v2.0.0", "v2.0.0@sha1:" + two, "2"},
			{"tag: nested", "nested@sha1:" + two, "2"},
			{"commit: " + two, "sha1:" + two, "2"},
			{"commit: " + three, "sha1:" + three, "3"},
		} {
			snapshot := open(t, git, c.selector)
			wantRevision(t, snapshot, c.revision)
			wantFiles(t, snapshot, version(c.version))
		}
		for selector, want := range map[string]string{
			"branch: mian":                       `did you mean "main"?`,
			"branch: refs/heads/main":            `did you mean "main"?`,
			"branch: team":                       "one of: main, team/release",
			"branch: v2.0.0":                     `write "tag: v2.0.0"`,
			"branch: ../../HEAD":                 "../../HEAD",
			"tag: 2.0.0":                         `did you mean "v2.0.0"?`,
			"tag: tree":                          "is a tree, not a commit",
			"commit: " + strings.Repeat("a", 40): "has no commit aaaa",
		} {
			fail(t, git, selector).blamesInput(want).at(1)
		}
	})
}

func TestGitHead(t *testing.T) {
	repo := newRepo(t)
	bothWays(t, repo, func(t *testing.T, git string) { fail(t, git).blamesInput("no default branch", "no branch yet") })

	commit := repo.Commit(version("1"))
	repo.Git("switch", "-q", "--detach")
	bothWays(t, repo, func(t *testing.T, git string) { wantRevision(t, open(t, git), "sha1:"+commit) })

	repo.Git("symbolic-ref", "HEAD", "refs/heads/master")
	bothWays(t, repo, func(t *testing.T, git string) { fail(t, git).blamesInput("no default branch", "one of: main") })
}

func TestGitReportsSubmodules(t *testing.T) {
	repo := newRepo(t)
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("a", 40)+",vendor/lib")
	repo.Git("commit", "-qm", "Add a submodule")
	bothWays(t, repo, func(t *testing.T, git string) {
		wantFiles(t, open(t, git), files{"vendor/lib": {Kind: tree.KindSubmodule}})
	})
}

func TestGitRefusesImpossibleTrees(t *testing.T) {
	repo := newRepo(t)
	blob, err := hex.DecodeString(repo.GitWithInput("data", "hash-object", "-w", "--stdin"))
	must(t, err)
	for _, names := range [][]string{{".."}, {"a/b"}, {"twin", "twin"}} {
		var raw strings.Builder
		for _, name := range names {
			raw.WriteString("100644 " + name + "\x00" + string(blob))
		}
		root := repo.GitWithInput(raw.String(), "hash-object", "-w", "-t", "tree", "--literally", "--stdin")
		_, err := open(t, "git: "+repo.Dir, "commit: "+repo.Git("commit-tree", "-m", "Odd", root)).Files.List(".")
		failure{t, err}.blamesInput(`named "` + names[0] + `"`)
	}
}

func TestGitOnDiskLayouts(t *testing.T) {
	repo := newRepo(t)
	repo.Commit(version("1"))
	want := files{"version": {Data: "2"}, "dir/f": {Data: "outside the sparse checkout"}}
	commit := repo.Commit(want)
	repo.Git("gc", "--quiet")
	at := func(name string) string { return filepath.Join(filepath.Dir(repo.Dir), name) }
	repo.Git("clone", "-q", "--bare", ".", at("bare.git"))
	repo.Git("clone", "-q", "--depth=1", "file://"+repo.Dir, at("shallow"))
	repo.Git("clone", "-q", "--shared", ".", at("borrower"))
	repo.Git("clone", "-q", "--separate-git-dir", at("elsewhere"), ".", at("separate"))
	repo.Git("clone", "-q", "--sparse", ".", at("sparse"))
	repo.Git("-C", at("sparse"), "config", "extensions.worktreeConfig", "true")
	repo.Git("worktree", "add", "-qb", "linked", at("linked"))
	version("not committed").Write(t, repo.Dir)
	t.Setenv("PATH", "") // git is not needed from here on

	for _, address := range []string{
		repo.Dir, at("repo/.git"), "file://" + repo.Dir, at("bare.git"), at("shallow"), at("borrower"), at("separate"), at("sparse"),
	} {
		snapshot := open(t, "git: "+address)
		wantRevision(t, snapshot, "main@sha1:"+commit)
		wantFiles(t, snapshot, want)
	}
	linked := open(t, "git: "+at("linked"))
	wantRevision(t, linked, "linked@sha1:"+commit)
	wantFiles(t, linked, want)
	fail(t, "git: "+at("repo/dir")).blamesInput("is not a Git repository")
}

func TestGitOnDiskUnsupportedFormat(t *testing.T) {
	repo := newRepo(t)
	repo.Git("init", "-q", "--object-format=sha256", "other")
	fail(t, "git: "+filepath.Join(repo.Dir, "other")).blamesInput("sha256, which is not supported")
}

// An optional include must not mistake a lost object for an absent path.
func TestGitLostObjectIsNotAnAbsentPath(t *testing.T) {
	repo := newRepo(t)
	repo.Commit(version("1"))
	blob := repo.Git("rev-parse", "HEAD:version")
	must(t, os.Remove(filepath.Join(repo.Dir, ".git", "objects", blob[:2], blob[2:])))
	_, err := open(t, "git: "+repo.Dir).Files.Read("version")
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestGitAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"ssh://git:" + secret + "@127.0.0.1/repo.git":  "cannot hold a password",
		"git://127.0.0.1/team/repo.git":                "only HTTP(S), SSH and local",
		"https://127.0.0.1/repo?token=" + secret:       "query",
		"https://git:" + secret + "/x@127.0.0.1/a.git": "not a URL",
		"file://host/repo":                             "cannot name a host",
	} {
		fail(t, "git: "+address).blamesInput(want).at(0)
	}
}
