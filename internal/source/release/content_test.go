package release

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestBadFileNameHasRuleAndRemedy(t *testing.T) {
	_, err := yamlFiles("manifests", []string{`a\b.yaml`}, func(string) ([]byte, error) { return nil, nil })
	if found := report.Findings(err); len(found) != 1 || found[0].Rule != report.RuleFluxRelease || found[0].Remedy == "" {
		t.Errorf("got %+v", found)
	}
}
