package gctune

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// A GOGC that stayed high would let a large heap grow thirtyfold.
func TestFirstCollectionRestoresGOGC(t *testing.T) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		t.Skip("NOT TESTED: the environment tunes the collector")
	}
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/goal:bytes"}}
	runtime.GC()
	for metrics.Read(samples); samples[0].Value.Uint64() != 100; metrics.Read(samples) {
		time.Sleep(time.Millisecond) // cleanups run on their own goroutine
	}
	if goal := samples[1].Value.Uint64(); goal < 2*ballastSize || goal > 3*ballastSize {
		t.Errorf("the next collection is at %d MiB", goal>>20)
	}
}
