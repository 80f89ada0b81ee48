package pipeline

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source"
)

type quietProgress struct{}

func (quietProgress) Stage(string, int, string) func() { return func() {} }

func TestDiffNeedsOnlyReadAccess(t *testing.T) {
	reg := registrytest.Start(t, registrytest.BearerAuth("ci", "pw"), registrytest.Reader("viewer", "pw"))
	repo, dir := reg.Repository("shop"), t.TempDir()
	request := func(user, level string) Request {
		for name, text := range map[string]string{
			"fluxpack.yaml": "{version: 1, artifacts: [{name: shop, url: '" + repo.URL() + "', include: [{fromPath: cm.yaml}]}]}",
			"cm.yaml":       "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {level: " + level + "}}",
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		cfg, err := config.Load(filepath.Join(dir, "fluxpack.yaml"), os.LookupEnv, limit.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		client := registry.New(registry.Options{Hosts: map[string]registry.Host{repo.Host: {Credentials: user + ":pw"}}})
		return Request{Config: cfg, Progress: quietProgress{}, Remotes: source.Options{Registry: client, Dir: dir, Getenv: func(string) string { return "" }}}
	}
	if rep := Push(t.Context(), request("ci", "info"), Publishing{}, ""); rep.Failed() {
		t.Fatal(rep.Findings)
	}
	if rep := Push(t.Context(), request("viewer", "debug"), Publishing{}, ""); !rep.Failed() {
		t.Fatal("the viewer can push")
	}
	if rep := Diff(t.Context(), request("viewer", "debug"), ""); rep.Failed() || rep.Diff.Artifacts[0].Objects.Changed != 1 {
		t.Errorf("findings %v, diff %+v", rep.Findings, rep.Diff)
	}
}
