package scenario

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/cli/suitetest"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

func TestHostedRegistries(t *testing.T) {
	for _, profile := range registrytest.Profiles() {
		t.Run(profile.Name, func(t *testing.T) {
			t.Parallel()
			reg := registrytest.Start(t, registrytest.Like(profile), registrytest.Throttled(), registrytest.Account("ci", "s3cret-pw"))
			if profile.MustExist {
				for _, name := range suitetest.Repositories {
					reg.Create("team/" + name)
				}
			}
			var env []string
			if profile.Name == registrytest.GHCR.Name {
				env = []string{"GITHUB_API_URL=" + servePackages(t, reg)}
			}
			setup := suiteSetup(t, reg.Host, "team", env...)
			setup.RefusesBundles = profile.ConfigTypes != nil
			setup.KeepsTags = profile.Deletion.ByTag.Status != 0
			setup.KeepsManifests = profile.Deletion.OfTagged.Status != 0
			suitetest.Run(t, setup)
		})
	}
}

// servePackages returns the address of an API like GitHub's that lists and deletes the manifests of the organisation team.
func servePackages(t *testing.T, reg *registrytest.Registry) string {
	const versions = "/orgs/team/packages/container/{name}/versions"
	idOf := func(digest string) string {
		id, _ := strconv.ParseInt(strings.TrimPrefix(digest, "sha256:")[:12], 16, 64) // twelve hex digits fit
		return fmt.Sprint(id)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+versions, func(w http.ResponseWriter, req *http.Request) {
		var page []string
		for _, digest := range reg.Manifests("team/" + req.PathValue("name")) {
			if req.FormValue("page") == "1" {
				page = append(page, fmt.Sprintf(`{"id": %s, "name": %q}`, idOf(digest), digest))
			}
		}
		_, _ = fmt.Fprintf(w, "[%s]", strings.Join(page, ","))
	})
	mux.HandleFunc("DELETE "+versions+"/{id}", func(w http.ResponseWriter, req *http.Request) {
		repo := "team/" + req.PathValue("name")
		digests := reg.Manifests(repo)
		i := slices.IndexFunc(digests, func(digest string) bool { return idOf(digest) == req.PathValue("id") })
		if i < 0 || !reg.Remove(repo, digests[i]) {
			http.NotFound(w, req)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// suiteSetup runs this test binary as fluxpack, with the user ci on host.
func suiteSetup(t *testing.T, host, path string, env ...string) suitetest.Setup {
	t.Helper()
	dir, home := t.TempDir(), t.TempDir()
	key, public, err := cosignKeyPair()
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{"cosign.key": key, "cosign.pub": public} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := func(t *testing.T, args ...string) (string, string, int) {
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), "fluxpack", args...)
		cmd.Env = append([]string{"HOME=" + home, "TMPDIR=" + home, "COSIGN_PASSWORD=pw"}, env...)
		cmd.Env = append(cmd.Env, "FLUXPACK_CREDS=ci:s3cret-pw", "FLUXPACK_CREDS_HOST="+host)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		return stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()
	}
	return suitetest.Setup{Base: host + "/" + path, Dir: dir, Run: run}
}
