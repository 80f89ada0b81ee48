package scaffold_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/scaffold"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/local"
)

type quiet struct{}

func (quiet) Stage(string, int, string) func() { return func() {} }

func TestRealRepositoriesBuild(t *testing.T) {
	const repos = "../../../../shared/data/repos/"
	for from, want := range map[string][]string{
		"../../../examples/quickstart":         {"shop-production", "legacy", "cluster"},
		repos + "flux2-multi-tenancy":          {"production", "staging"},
		repos + "flux2-kustomize-helm-example": {"production", "staging"},
		repos + "podinfo": {
			"dev", "production", "staging", "kustomize", "secure-backend", "secure-common", "secure-frontend",
			"webapp-backend", "webapp-common", "webapp-frontend",
		},
	} {
		t.Run(filepath.Base(from), func(t *testing.T) {
			if _, err := os.Stat(from); err != nil {
				t.Skipf("NOT TESTED: %v", err)
			}
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
				t.Fatal(err)
			}
			proposal, err := scaffold.Propose(t.Context(), local.Following(dir, limit.Limits{}), scaffold.Options{Config: config.DefaultFile})
			if err != nil {
				t.Fatal(err)
			}
			if strings.HasPrefix(filepath.Base(from), "flux2-") && len(proposal.LeftOut) > 0 {
				t.Errorf("its clusters apply all of it, but init left out %v", proposal.LeftOut)
			}
			var names []string
			for _, a := range proposal.Artifacts {
				names = append(names, a.Name)
			}
			if diff := cmp.Diff(want, names); diff != "" {
				t.Errorf("names (-want +got):\n%s", diff)
			}

			file := filepath.Join(dir, config.DefaultFile)
			if err := os.WriteFile(file, []byte(proposal.Config), 0o644); err != nil {
				t.Fatal(err)
			}
			cfg, err := config.Load(file, func(string) (string, bool) { return "", false }, limit.Limits{})
			if err != nil {
				t.Fatal(err)
			}
			remotes := source.Options{Getenv: func(string) string { return "" }, Offline: true, Cache: cache.New(t.TempDir())}
			// One finding needs an edit that only the user can make: a targetNamespace.
			checks := pipeline.Checks{Skip: []config.Skip{{Rule: report.RuleNoNamespace}}}
			rep := pipeline.Check(t.Context(), pipeline.Request{Config: cfg, Remotes: remotes, Checks: checks, Progress: quiet{}})
			if rep.Failed() || len(rep.Artifacts) != len(want) {
				t.Errorf("built %d of %d artifacts: %v\n%s", len(rep.Artifacts), len(want), rep.Findings, proposal.Config)
			}
		})
	}
}
