package lock

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestOnlyALostVersionIsGone(t *testing.T) {
	for rule, gone := range map[report.Rule]bool{
		"source": true, "flux-release": true, "tls": false, "keyless": false, "layer": false, "credentials": false,
	} {
		err := new(Lock).Gone(Key{Source: "base"}, report.Errorf(rule, report.Place{}, "failed").Fix("mend it"))
		if remedy := report.Findings(err)[0].Remedy; strings.Contains(remedy, "lock --update base") != gone {
			t.Errorf("%s: the remedy is %q", rule, remedy)
		}
	}
}
