package rig

import (
	"os"
	"path/filepath"
	"testing"
)

// Act runs a workflow on this machine with act, which may fail. Steps find the
// workspace in $FIXTURE, the project's checkout in $CHECKOUT and the binary
// under test in $BINARY. The fence catches any request of act's own.
func (w Workspace) Act(t testing.TB, workflow string, args ...string) Result {
	t.Helper()
	file := filepath.Join(t.TempDir(), "workflow.yml")
	must(t, os.WriteFile(file, []byte(workflow), 0o644))
	w = w.WithEnv("PATH="+os.Getenv("PATH"), "ACT_DISABLE_VERSION_CHECK=1",
		"FIXTURE="+w.Dir, "CHECKOUT="+w.rig.root, "BINARY="+w.rig.fluxpack)
	return w.exec(t, w.rig.groupWith(t, "act").rig.program("act"), append([]string{
		"--workflows", file, "--platform", "ubuntu-latest=-self-hosted", "--secret", "GITHUB_TOKEN=job-token",
		"--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-",
	}, args...))
}

// Actionlint lints workflow files, and the scripts in them.
func (w Workspace) Actionlint(t testing.TB, files ...string) Result {
	t.Helper()
	tools := w.rig.groupWith(t, "act").rig
	return w.exec(t, tools.program("actionlint"), append([]string{"-shellcheck", tools.program("shellcheck")}, files...))
}
