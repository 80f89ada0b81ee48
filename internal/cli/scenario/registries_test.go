package scenario

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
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
			setup := suiteSetup(t, reg.Host, "team")
			setup.RefusesBundles = profile.ConfigTypes != nil
			setup.KeepsTags = profile.Deletion.ByTag.Status != 0
			setup.KeepsManifests = profile.Deletion.ByDigest.Status != 0 || profile.Deletion.OfTagged.Status != 0
			suitetest.Run(t, setup)
		})
	}
}

// suiteSetup runs this test binary as fluxpack, with the user ci on host.
func suiteSetup(t *testing.T, host, path string) suitetest.Setup {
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
		cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "COSIGN_PASSWORD=pw", "FLUXPACK_CREDS=ci:s3cret-pw", "FLUXPACK_CREDS_HOST=" + host}
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		return stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()
	}
	return suitetest.Setup{Base: host + "/" + path, Dir: dir, Run: run}
}
