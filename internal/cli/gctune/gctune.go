// Package gctune spares a program that imports it the many collections of a small
// heap. It does nothing when GOGC or GOMEMLIMIT is set.
//
// It imports so little that Go initialises it ahead of the libraries. The collection that the ballast
// starts then has nothing to trace, and no memory has been freed that the ballast could reuse and would have to clear.
package gctune

import "syscall"

// ballastSize is where a run of 300 apps stops gaining from fewer collections.
const ballastSize = 64 << 20

// ballast counts as live but is never touched, so it takes no memory. Unlike a
// higher GOGC, it costs a large heap no more than a small one.
var ballast []byte

func init() {
	if !isSet("GOGC") && !isSet("GOMEMLIMIT") {
		ballast = make([]byte, ballastSize)
	}
}

func isSet(variable string) bool {
	value, _ := syscall.Getenv(variable)
	return value != ""
}
