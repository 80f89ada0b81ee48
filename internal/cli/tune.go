package cli

import (
	"os"
	"runtime"
)

// ballastSize is where a run of 300 apps stops gaining from fewer collections.
const ballastSize = 64 << 20

// easeCollector spares a run the many collections of a small heap, until the
// function that it returns is called. The ballast counts as live but is never
// touched, and unlike a higher GOGC it costs a large heap no more than a small one.
func easeCollector() (release func()) {
	var ballast []byte
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, ballastSize)
	}
	return func() { runtime.KeepAlive(ballast) }
}
