package release

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/diag"
)

func TestBadFileNameHasRuleAndRemedy(t *testing.T) {
	_, err := yamlFiles("manifests", []string{`a\b.yaml`}, func(string) ([]byte, error) { return nil, nil })
	if found := diag.Findings(err); len(found) != 1 || found[0].Rule != ruleRelease || found[0].Remedy == "" {
		t.Errorf("got %+v", found)
	}
}
