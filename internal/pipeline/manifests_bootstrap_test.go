package pipeline

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestBootstrapIntoADirectoryThatFluxRefuses(t *testing.T) {
	root, dir := t.TempDir(), "a../flux-system"
	if err := os.MkdirAll(filepath.Join(root, dir), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(root, dir, render.SyncFile), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := writeBootstrap(root, render.Bootstrap{Dir: dir})
	if found := report.Findings(err); len(found) != 1 || found[0].Rule != report.RuleUsage || found[0].Remedy == "" {
		t.Errorf("got %+v", found)
	}
}
