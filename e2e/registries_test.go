package e2e_test

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
	"github.com/fluxpack/fluxpack/internal/cli/suitetest"
)

// suiteSetup has cosign make the key.
func suiteSetup(t *testing.T, w rig.Workspace, base string) suitetest.Setup {
	t.Helper()
	w = w.WithEnv("COSIGN_PASSWORD=pw")
	w.Tool(t, "cosign", "generate-key-pair")
	return suitetest.Setup{Base: base, Dir: w.Dir, Run: func(t *testing.T, args ...string) (string, string, int) {
		result := w.TryFluxpack(t, args...)
		return result.Stdout, result.Stderr, result.ExitCode
	}}
}

func TestSuiteOnDistribution(t *testing.T) {
	t.Parallel()
	setup := suiteSetup(t, env.NewWorkspace(t, nil), env.NewRegistry(t).Host+"/team")
	setup.KeepsTags = true
	suitetest.Run(t, setup)
}

func TestSuiteOnGitea(t *testing.T) {
	t.Parallel()
	host := env.StartGitea(t).Host
	workspace := func(t *testing.T) rig.Workspace {
		return env.NewWorkspace(t, nil).WithEnv("FLUXPACK_CREDS="+rig.GiteaUser+":"+rig.GiteaPassword, "FLUXPACK_CREDS_HOST="+host)
	}
	base := host + "/" + rig.GiteaUser
	suitetest.Run(t, suiteSetup(t, workspace(t), base))

	// A --path push writes no content tag, so nothing but history keeps the version that its tag leaves.
	pushTwice := func(t *testing.T, w rig.Workspace, reference string, flags ...string) (first string) {
		args := append([]string{reference, "--path", "app", "--no-check"}, flags...)
		w.Write(t, rig.Files{"app/cm.yaml": configMap("app", "1")})
		first = w.Push(t, args...).Only(t).Digest
		w.Write(t, rig.Files{"app/cm.yaml": configMap("app", "2")})
		w.Push(t, args...)
		return first
	}
	t.Run("a manifest goes with its only tag", func(t *testing.T) {
		w, url := workspace(t), "oci://"+base+"/plain"
		first := pushTwice(t, w, url+":latest")
		if result := w.TryFluxpack(t, "pull", url+"@"+first, "pulled"); !strings.Contains(result.Stderr, "not found") {
			t.Error(result)
		}
	})
	t.Run("history keeps it", func(t *testing.T) {
		w, url := workspace(t), "oci://"+base+"/kept:latest"
		first := pushTwice(t, w, url, "--config-version=2")
		if rolledBack, code := w.TryReport(t, "rollback", url); code != 0 || rolledBack.Only(t).Digest != first {
			t.Errorf("exit %d: %+v", code, rolledBack)
		}
	})
}
