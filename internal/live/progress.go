package live

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// narrator tells of progress: each change of a few objects, and a count of many.
type narrator struct {
	log func(string)
	// told has the last line about each object, and under the zero Ref the last count.
	told      map[flux.Ref]string
	countedAt time.Time
}

func (t *narrator) tell(w *walk, now time.Time, last bool) {
	const countInterval = 5 * time.Second
	say := func(ref flux.Ref, line string) {
		if t.told[ref] != line {
			t.told[ref] = line
			t.log(line)
		}
	}
	ready, example := 0, ""
	for _, n := range w.sorted() {
		line := n.ref.String() + " is " + string(n.phase)
		switch n.phase {
		case report.PhaseReady:
			ready++
		case report.PhasePending:
			line += ": " + transport.OneLine(n.message, longestLine)
			example = cmp.Or(example, "; "+line)
		default:
			continue // It gets a finding.
		}
		if len(w.nodes) <= mostTold {
			say(n.ref, line)
		}
	}
	if len(w.nodes) > mostTold && (last || now.Sub(t.countedAt) >= countInterval) {
		t.countedAt = now
		say(flux.Ref{}, fmt.Sprintf("%d of %d objects are ready%s", ready, len(w.nodes), example))
	}
}
