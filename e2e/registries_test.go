package e2e_test

import (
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
	suitetest.Run(t, suiteSetup(t, env.NewWorkspace(t, nil), env.NewRegistry(t).Host+"/team"))
}

func TestSuiteOnGitea(t *testing.T) {
	t.Parallel()
	host := env.StartGitea(t).Host
	workspace := func(t *testing.T) rig.Workspace {
		return env.NewWorkspace(t, nil).WithEnv("FLUXPACK_CREDS="+rig.GiteaUser+":"+rig.GiteaPassword, "FLUXPACK_CREDS_HOST="+host)
	}
	base := host + "/" + rig.GiteaUser
	suitetest.Run(t, suiteSetup(t, workspace(t), base))
}
