package gctune

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
)

func TestBallastPutsOffCollections(t *testing.T) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		t.Skip("NOT TESTED: the environment tunes the collector")
	}
	runtime.GC()
	samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
	metrics.Read(samples)
	if goal := samples[0].Value.Uint64(); len(ballast) == 0 || goal < 2*ballastSize || goal > 3*ballastSize {
		t.Errorf("the next collection is at %d MiB", goal>>20)
	}
}
