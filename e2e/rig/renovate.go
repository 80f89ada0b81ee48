package rig

import (
	"os"
	"path/filepath"
	"testing"
)

// Renovate runs renovate or renovate-config-validator, which may fail. The fence catches any request beyond loopback.
func (w Workspace) Renovate(t testing.TB, program string, args ...string) Result {
	t.Helper()
	path := w.rig.groupWith(t, "renovate").rig.program(program)
	w = w.WithEnv(
		"PATH="+filepath.Dir(path)+string(os.PathListSeparator)+os.Getenv("PATH"),
		"RENOVATE_USE_CLOUD_METADATA_SERVICES=false",
		// RE2 is a native module, which is not built.
		"RENOVATE_X_IGNORE_RE2=true",
	)
	return w.exec(t, path, args)
}
