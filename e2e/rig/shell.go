package rig

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// Shell runs a script as an administrator of the cluster would, with fluxpack
// and kubectl on the PATH. The first command that fails, fails the test.
func (w Workspace) Shell(t testing.TB, c *Cluster, script string) {
	t.Helper()
	bin := t.TempDir()
	must(t, os.Symlink(w.rig.fluxpack, filepath.Join(bin, "fluxpack")))
	must(t, os.Symlink(w.rig.program("kubectl"), filepath.Join(bin, "kubectl")))
	w = w.WithEnv(
		"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "TMPDIR="+t.TempDir(), c.kubeconfigVariable(),
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	)
	w.exec(t, "/bin/sh", []string{"-exc", script}).output(t)
}

// Releases serves real Flux releases for one test and returns their base URL.
// It skips the test when the shared data are absent.
func (r *Rig) Releases(t testing.TB) string {
	t.Helper()
	server := httptest.NewServer(http.FileServer(http.Dir(r.Shared(t, "data/flux-releases"))))
	t.Cleanup(server.Close)
	return server.URL
}
