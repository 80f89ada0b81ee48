package compose

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestADeadRemoteIsNotAskedForEveryFile(t *testing.T) {
	var reads atomic.Int32
	items := make([]tree.Item, 10*readers)
	for i := range items {
		items[i] = tree.Item{Path: fmt.Sprintf("%03d.yaml", i), Load: func() ([]byte, error) {
			reads.Add(1)
			return nil, report.Remotef("no answer")
		}}
	}
	_, err := composeFrom(need(tree.NewIndex(items)), inc{})
	if !report.IsRemote(err) || reads.Load() > readers+1 {
		t.Errorf("got %v after %d reads, want the remote's error after at most %d", err, reads.Load(), readers+1)
	}
}
