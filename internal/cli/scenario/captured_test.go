package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

var released = flag.String("released", "", "binary that fills the new directories of testdata/releases")

// capture is a directory of testdata/releases, with the servers that its config names.
type capture struct {
	t   *testing.T
	dir string
	// checkout is a committed copy of the config's directory. Commands run there.
	checkout string
	shared   *sourcetest.Repo
	registry *registrytest.Registry
	env      []string
}

// capturedReport has the fields of a report that scripts rely on. It is not the
// product's own type, so that a renamed field fails the test.
type capturedReport struct {
	Artifacts []capturedArtifact
}

type capturedArtifact struct {
	Name, Status, Repository, Digest, ContentDigest string
	Files                                           int
}

func TestCapturedReleases(t *testing.T) {
	checkouts, err := filepath.Glob("../../../testdata/releases/*/checkout")
	if err != nil || len(checkouts) == 0 {
		t.Fatalf("found no captured release: %v", err)
	}
	for _, checkout := range checkouts {
		dir := filepath.Dir(checkout)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			_, err := os.Stat(filepath.Join(dir, "push.json"))
			if *released != "" && errors.Is(err, fs.ErrNotExist) {
				startCapture(t, dir).record()
			}
			startCapture(t, dir).verify()
		})
	}
}

// record writes the lock, the layout and the report with the released binary.
func (c *capture) record() {
	c.exec(*released, "lock")
	lock, err := os.ReadFile(filepath.Join(c.checkout, "fluxpack.lock"))
	c.check(err)
	c.check(os.WriteFile(filepath.Join(c.dir, "checkout", "fluxpack.lock"), lock, 0o600))

	// The lock is part of the commit that the manifests name.
	c = startCapture(c.t, c.dir)
	c.exec(*released, "build", "--layout", filepath.Join(c.dir, "layout"))
	c.exec(*released, "push", "--report", filepath.Join(c.dir, "push.json"))
}

func (c *capture) verify() {
	reportFile := filepath.Join(c.dir, "push.json")
	data, err := os.ReadFile(reportFile)
	c.check(err)
	want := c.parse(data)

	// Only a build that obeys the lock can ignore this commit.
	c.shared.Commit(sourcetest.Files{"settings/moved.txt": {Data: "The branch has moved on.\n"}})
	rebuilt := c.t.TempDir()
	c.expect("built", want, c.run("build", "--layout", rebuilt))

	for _, a := range want {
		old := "layout:" + filepath.Join(c.dir, "layout") + ":" + a.Name
		c.expectInspected(a, old)
		c.exec("fluxpack", "diff", old, "layout:"+rebuilt+":"+a.Name)
		c.exec("fluxpack", "copy", old, "oci://"+a.Repository+":copied", "--insecure-registry")
		c.expectTag(a, "copied")
	}
	c.expect("unchanged", want, c.run("push", "--tag", "copied"))

	c.expectAwaited(want, reportFile, "copied")

	c.expect("tagged", want, c.run("promote", "--from", reportFile, "--tag", "promoted"))
	for _, a := range want {
		c.expectTag(a, "promoted")
	}
}

// expect compares the digests of a command's artifacts with the captured ones.
func (c *capture) expect(status string, want, got []capturedArtifact) {
	c.t.Helper()
	if len(got) != len(want) {
		c.t.Fatalf("%d artifacts are %s, want %d", len(got), status, len(want))
	}
	for i, a := range got {
		w := want[i]
		if a.Name != w.Name || a.Status != status || a.Digest != w.Digest || a.ContentDigest != w.ContentDigest {
			c.t.Errorf("got %+v\nwant it %s, with the digests of %+v", a, status, w)
		}
	}
}

func (c *capture) expectInspected(a capturedArtifact, address string) {
	c.t.Helper()
	var got struct {
		Digest, ContentDigest string
		Files                 []struct{ Path string }
	}
	c.check(json.Unmarshal(c.exec("fluxpack", "inspect", address, "-o", "json"), &got))
	if got.Digest != a.Digest || got.ContentDigest != a.ContentDigest || len(got.Files) != a.Files {
		c.t.Errorf("inspect gives %+v, want %+v", got, a)
	}
}

func (c *capture) expectTag(a capturedArtifact, tag string) {
	c.t.Helper()
	_, repository, _ := strings.Cut(a.Repository, "/")
	if got := c.registry.Digest(repository, tag); got != a.Digest {
		c.t.Errorf("%s:%s holds %q, want %s", a.Repository, tag, got, a.Digest)
	}
}

func startCapture(t *testing.T, dir string) *capture {
	dir, err := filepath.Abs(dir)
	c := &capture{t: t, dir: dir, checkout: t.TempDir(), registry: registrytest.Start(t)}
	c.check(err)
	c.commit("checkout", c.checkout).Git("remote", "add", "origin", "git@git.example.test:team/config.git")
	gitRoot := t.TempDir()
	c.shared = c.commit("git/shared", filepath.Join(gitRoot, "shared"))
	gitServer := sourcetest.StartGit(t, sourcetest.GitOptions{Root: gitRoot})

	hosts := http.NewServeMux()
	hosts.Handle("registry.example.test/", c.forwardTo("http://"+c.registry.Host))
	hosts.Handle("git.example.test/", c.forwardTo(gitServer.URL))
	hosts.Handle("files.example.test/", http.FileServer(http.Dir(filepath.Join(dir, "files"))))
	proxy := httptest.NewServer(hosts)
	t.Cleanup(proxy.Close)
	c.env = []string{"HOME=" + t.TempDir(), "FLUXPACK_CACHE_DIR=" + t.TempDir(), "HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL}
	for name, value := range sourcetest.CloudEnv() {
		c.env = append(c.env, name+"="+value)
	}
	return c
}

// commit makes dir a repository whose one commit holds a directory of the capture.
func (c *capture) commit(from, dir string) *sourcetest.Repo {
	c.check(os.CopyFS(dir, os.DirFS(filepath.Join(c.dir, from))))
	repo := sourcetest.InitRepo(c.t, dir)
	repo.Commit(nil)
	return repo
}

func (c *capture) forwardTo(address string) http.Handler {
	target, err := url.Parse(address)
	c.check(err)
	return httputil.NewSingleHostReverseProxy(target)
}

// run runs today's fluxpack, and returns the artifacts of its report.
func (c *capture) run(args ...string) []capturedArtifact {
	c.t.Helper()
	return c.parse(c.exec("fluxpack", append(args, "-o", "json")...))
}

// exec returns the output of a program, which must exit with 0.
func (c *capture) exec(program string, args ...string) []byte {
	c.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.checkout, c.env, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return stdout
}

func (c *capture) parse(data []byte) []capturedArtifact {
	c.t.Helper()
	var r capturedReport
	c.check(json.Unmarshal(data, &r))
	if len(r.Artifacts) == 0 {
		c.t.Fatalf("the report has no artifact:\n%s", data)
	}
	return r.Artifacts
}

func (c *capture) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
