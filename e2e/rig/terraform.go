package rig

import (
	"os"
	"path/filepath"
	"testing"
)

// Tofu runs OpenTofu in the workspace with fluxpack on the PATH, and may fail. "init" takes the
// providers external and local from disk. The fence catches any request of OpenTofu's own.
func (w Workspace) Tofu(t testing.TB, args ...string) Result {
	t.Helper()
	tools := w.rig.groupWith(t, "tofu").rig
	bin := t.TempDir()
	must(t, os.Symlink(w.rig.fluxpack, filepath.Join(bin, "fluxpack")))
	// Providers listen on sockets in TMPDIR, and a test's directory is too long a path for one.
	sockets, err := os.MkdirTemp("", "tofu")
	must(t, err)
	defer os.RemoveAll(sockets)
	w = w.WithEnv("PATH="+bin, "TMPDIR="+sockets, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color",
		"TF_CLI_ARGS_init=-plugin-dir="+filepath.Join(tools.tools, "providers"))
	return w.exec(t, tools.program("tofu"), args)
}
