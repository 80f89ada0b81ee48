package provenance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/report"
)

// wantInfo expects one warning that holds warning, or none if that is "".
func wantInfo(t *testing.T, dir string, vars env, want Info, warning string) {
	t.Helper()
	got, findings, err := Detect(dir, vars.get)
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if warning == "" && len(findings) > 0 || warning != "" && (len(findings) != 1 || !strings.Contains(findings[0].Message, warning)) {
		t.Errorf("got the findings %+v, want %q", findings, warning)
	}
}

func TestKindsOfCheckout(t *testing.T) {
	upstream, id := newCheckout(t)
	git(t, upstream, "config", "uploadpack.allowFilter", "true")
	url := fileURL(upstream)

	// Each script runs in an empty directory and leaves the checkout in root.
	for name, tc := range map[string]struct{ script, root, ref string }{
		"loose objects": {"clone " + upstream + " w", "w", "main@"},
		"shallow":       {"clone --depth=1 " + url + " w", "w", "main@"},
		"detached":      {"clone " + url + " w; -C w checkout --detach", "w", ""},
		"sparse":        {"clone " + url + " w; -C w sparse-checkout set --sparse-index apps", "w", "main@"},
		"partial":       {"clone --filter=blob:none " + url + " w", "w", "main@"},
		"packed refs":   {"clone " + url + " w; -C w checkout -b feature/main; -C w gc", "w", "feature/main@"},
		"worktree":      {"clone " + url + " w; -C w worktree add -b fix ../linked; -C w pack-refs --all", "linked", "fix@"},
		"submodule":     {"init w; -C w submodule add " + url + " sub", "w/sub", "main@"},
		"alternates":    {"clone --shared " + upstream + " a; clone --shared a w", "w", "main@"},
		"separate dir":  {"clone --separate-git-dir=store " + url + " w", "w", "main@"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := tempDir(t)
			for command := range strings.SplitSeq(tc.script, ";") {
				git(t, top, strings.Fields(command)...)
			}
			root := filepath.Join(top, tc.root)
			want := Info{Revision: tc.ref + "sha1:" + id, Created: committed, Root: root}
			wantInfo(t, root, nil, want, "")

			git(t, root, "remote", "set-url", "origin", "https://ci:token@git.example.com/team/config.git")
			want.Source = webURL
			wantInfo(t, filepath.Join(root, "apps", "web"), nil, want, "")
		})
	}
}

func TestObjectsAndRefsOutsideTheCheckout(t *testing.T) {
	t.Run("linked", func(t *testing.T) {
		dir, id := newCheckout(t)
		for _, name := range []string{"objects", "refs"} {
			elsewhere := filepath.Join(tempDir(t), name)
			must(t, os.Rename(filepath.Join(dir, ".git", name), elsewhere))
			must(t, os.Symlink(elsewhere, filepath.Join(dir, ".git", name)))
		}
		wantInfo(t, dir, nil, Info{Source: webURL, Revision: "main@sha1:" + id, Created: committed, Root: dir}, "")
	})
	t.Run("an alternate of any name", func(t *testing.T) {
		dir, id := newCheckout(t)
		elsewhere := filepath.Join(tempDir(t), "pool")
		must(t, os.Rename(filepath.Join(dir, ".git", "objects"), elsewhere))
		write(t, dir, ".git/objects/info/alternates", elsewhere+"\n")
		wantInfo(t, dir, nil, Info{Source: webURL, Revision: "main@sha1:" + id, Created: committed, Root: dir}, "")
	})
}

func TestVariablesInACheckout(t *testing.T) {
	dir, id := newCheckout(t)
	job := env{"GITHUB_SHA": id, "GITHUB_REF": "refs/tags/v1", "GITHUB_REPOSITORY": "fork/config"}
	want := Info{Source: webURL, Revision: "main@sha1:" + id, Created: committed, Root: dir}
	wantInfo(t, dir, job, want, "")

	git(t, dir, "checkout", "--detach")
	want.Revision = "v1@sha1:" + id
	wantInfo(t, dir, job, want, "")

	job["GITHUB_SHA"], want.Revision = strings.Repeat("a", 40), "sha1:"+id
	wantInfo(t, dir, job, want, "")
}

func TestVariablesWithoutACheckout(t *testing.T) {
	dir, id := tempDir(t), strings.Repeat("a", 40)
	wantInfo(t, dir, nil, Info{}, "")
	wantInfo(t, dir, env{"GITHUB_SHA": "not a commit"}, Info{}, "")

	for ref, want := range map[string]string{"refs/heads/a/b": "a/b", "refs/tags/v1": "v1", "refs/pull/7/merge": "refs/pull/7/merge"} {
		job := env{"GITHUB_SHA": id, "GITHUB_REF": ref, "GITHUB_SERVER_URL": "https://git.example.com", "GITHUB_REPOSITORY": "team/config"}
		wantInfo(t, dir, job, Info{Source: webURL, Revision: want + "@sha1:" + id}, "")
	}
	for want, job := range map[string]env{
		"main": {"CI_COMMIT_BRANCH": "main", "CI_PROJECT_URL": webURL},
		"v1":   {"CI_COMMIT_TAG": "v1", "CI_REPOSITORY_URL": "https://gitlab-ci-token:secret@git.example.com/team/config.git"},
		"refs/merge-requests/7/head": {
			"CI_MERGE_REQUEST_REF_PATH": "refs/merge-requests/7/head", "CI_COMMIT_REF_NAME": "main", "CI_PROJECT_URL": webURL,
		},
	} {
		job["CI_COMMIT_SHA"], job["CI_COMMIT_TIMESTAMP"] = id, "2024-05-06T09:08:09+02:00"
		wantInfo(t, dir, job, Info{Source: webURL, Revision: want + "@sha1:" + id, Created: committed}, "")
	}
}

func TestUnbornBranch(t *testing.T) {
	dir := tempDir(t)
	git(t, dir, "init")
	git(t, dir, "remote", "add", "origin", sshURL)
	wantInfo(t, dir, env{"GITHUB_SHA": strings.Repeat("a", 40)}, Info{Source: webURL, Root: dir}, "")
}

func TestCheckoutsThatCannotBeRead(t *testing.T) {
	t.Run("SHA-256", func(t *testing.T) {
		dir, id := newCheckout(t, "--object-format=sha256")
		wantInfo(t, dir, nil, Info{Source: webURL, Root: dir}, "no revision or commit time: its objects are named by sha256")
		job := env{"CI_COMMIT_SHA": id, "CI_COMMIT_BRANCH": "main", "CI_COMMIT_TIMESTAMP": "2024-05-06T07:08:09Z"}
		wantInfo(t, dir, job, Info{Source: webURL, Revision: "main@sha256:" + id, Created: committed, Root: dir}, "")
	})
	t.Run("reftable", func(t *testing.T) {
		// Git before 2.45 cannot make one. These two marks are all that Detect sees of it.
		dir, id := newCheckout(t)
		git(t, dir, "config", "extensions.refStorage", "reftable")
		write(t, dir, ".git/HEAD", "ref: refs/heads/.invalid\n")
		job := env{"CI_COMMIT_SHA": id, "CI_COMMIT_BRANCH": "main", "CI_PROJECT_URL": webURL}
		wantInfo(t, dir, job, Info{Source: webURL, Revision: "main@sha1:" + id, Created: committed, Root: dir}, "")
		job["CI_PROJECT_URL"] = webURL + "-of-another-team"
		wantInfo(t, dir, job, Info{Source: webURL, Root: dir}, "stored as reftable")
	})
	t.Run("missing commit", func(t *testing.T) {
		dir, id := newCheckout(t)
		must(t, os.RemoveAll(filepath.Join(dir, ".git", "objects", id[:2])))
		wantInfo(t, dir, nil, Info{Source: webURL, Revision: "main@sha1:" + id, Root: dir}, "no commit time")
	})
	t.Run("broken HEAD", func(t *testing.T) {
		dir, _ := newCheckout(t)
		for _, content := range []string{"", "nonsense\n", "ref: ../config\n"} {
			write(t, dir, ".git/HEAD", content)
			wantInfo(t, dir, nil, Info{Source: webURL, Root: dir}, "no revision")
		}
	})
	t.Run("broken config", func(t *testing.T) {
		dir, id := newCheckout(t)
		write(t, dir, ".git/config", "[core")
		wantInfo(t, dir, nil, Info{Revision: "main@sha1:" + id, Created: committed, Root: dir}, "no source")
	})
	t.Run("submodule copied out", func(t *testing.T) {
		dir := tempDir(t)
		write(t, dir, ".git", "gitdir: ../.git/modules/sub\n")
		wantInfo(t, dir, nil, Info{Root: dir}, "does not lead to a repository")
	})
}

func TestSourceDateEpoch(t *testing.T) {
	dir, id := newCheckout(t)
	for value, want := range map[string]time.Time{"": committed, "0": time.Unix(0, 0), "1700000000": time.Unix(1700000000, 0)} {
		wantInfo(t, dir, env{"SOURCE_DATE_EPOCH": value}, Info{Source: webURL, Revision: "main@sha1:" + id, Created: want, Root: dir}, "")
	}
	for _, value := range []string{"yesterday", "-1", "1.5", "1700000000000"} {
		_, _, err := Detect(dir, env{"SOURCE_DATE_EPOCH": value}.get)
		if f := report.Findings(err); len(f) != 1 || f[0].Rule != report.RuleProvenance || f[0].Remedy == "" {
			t.Errorf("%q gives %+v", value, f)
		}
	}
}

func TestNormalizeSource(t *testing.T) {
	for want, remotes := range map[string][]string{
		webURL: {
			webURL, sshURL, "git.example.com:/team/config", "ssh://git@git.example.com:2222/team/config.git/",
			"https://me:p@ss@Git.Example.com:443/team/config.git?token=x#y", "http://git.example.com/team/config/",
			"git://git.example.com/team/config/.git",
		},
		"https://git.example.com:8443/A/B": {"https://git.example.com:8443/A/B.git"},
		"https://[::1]/a":                  {"git@[::1]:a.git", "ssh://[::1]:22/a"},
		"https://github.com/a/b":           {"ssh://git@ssh.github.com:443/a/b.git"},
		"https://dev.azure.com/org/My%20Project/_git/repo": {
			"git@ssh.dev.azure.com:v3/org/My%20Project/repo", "https://org@dev.azure.com/org/My%20Project/_git/repo",
		},
		"": {
			"", "/srv/config.git", "../config", "./a:b", `C:\src\config`, "C:/src/config", "file:///srv/config", "file://host/config",
			"https://me:123/secret@git.example.com/a", "https://me:se/cret@git.example.com/a", "codecommit::eu-west-1://repo",
		},
	} {
		for _, remote := range remotes {
			if got := normalizeSource(remote); got != want {
				t.Errorf("normalizeSource(%q) = %q, want %q", remote, got, want)
			}
		}
	}
}
