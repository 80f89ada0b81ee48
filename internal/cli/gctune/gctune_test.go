package gctune

import (
	"math"
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// A limit that stayed would keep a large heap collecting without end.
func TestFirstCollectionLiftsTheLimit(t *testing.T) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		t.Skip("NOT TESTED: the environment tunes the collector")
	}
	samples := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/heap/goal:bytes"}}
	for metrics.Read(samples); samples[0].Value.Uint64() != math.MaxInt64; metrics.Read(samples) {
		runtime.GC()
		time.Sleep(time.Millisecond) // cleanups run on their own goroutine
	}
	if goal := samples[1].Value.Uint64(); goal < 2*ballastSize || goal > 3*ballastSize {
		t.Errorf("the next collection is at %d MiB", goal>>20)
	}
}
