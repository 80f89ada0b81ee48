package compose

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestFlattenGivesRuleAndRemedy(t *testing.T) {
	for _, entry := range (list{`a\b.yaml`, "caf\xe9.yaml", "a.. is directory", "a -> ../b", "a -> gone", "a -> a", "a is socket"}) {
		_, err := Flatten(index(t, entry), limit.Limits{})
		if found := report.Findings(err); len(found) != 1 || found[0].Rule == report.RuleOther || found[0].Remedy == "" {
			t.Errorf("%q gives %+v", entry, found)
		}
	}
}
