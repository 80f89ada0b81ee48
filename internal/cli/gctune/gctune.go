// Package gctune spares a program that imports it the many collections of a small
// heap. It does nothing when GOGC or GOMEMLIMIT is set.
//
// It imports so little that Go initialises it ahead of the large libraries, whose
// own initialisation would otherwise start two collections.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballastSize is where a run of 300 apps stops gaining from fewer collections.
const ballastSize = 64 << 20

// ballast counts as live but is never touched, so it takes no memory. Unlike a
// higher GOGC, it costs a large heap no more than a small one.
var ballast []byte

func init() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The ballast counts only once a collection has seen it. Until then, a limit stands in.
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(2*ballastSize)
	ballast = make([]byte, ballastSize)
	runtime.AddCleanup(new(*byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
	runtime.KeepAlive(ballast)
}
