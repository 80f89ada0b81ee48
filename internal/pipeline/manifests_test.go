package pipeline

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestSecretHoldsWhatFluxCanRead(t *testing.T) {
	const text = "one\ntwo\n"
	t.Setenv("TOKEN", "hunter2\r\n")
	texttest.EachFile(t, text, func(t *testing.T, file string) {
		f := SecretOptions{PasswordEnv: "TOKEN", CAFile: file, PrivateKeyFile: file, KnownHostsFile: file}
		s, err := f.read(os.LookupEnv)
		if err != nil || s.Password != "hunter2" || string(s.CA) != text || string(s.PrivateKey) != text || string(s.KnownHosts) != text {
			t.Errorf("got %q, %v", s, err)
		}
	})
}

func TestBootstrapIntoADirectoryThatFluxRefuses(t *testing.T) {
	root, dir := t.TempDir(), "a../flux-system"
	if err := os.MkdirAll(filepath.Join(root, dir), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(root, dir, render.SyncFile), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := writeBootstrap(BootstrapOptions{Dir: root}, render.Bootstrap{Dir: dir}, yamldoc.NewParser(limit.Limits{}))
	if found := report.Findings(err); len(found) != 1 || found[0].Rule != report.RuleUsage || found[0].Remedy == "" {
		t.Errorf("got %+v", found)
	}
}
