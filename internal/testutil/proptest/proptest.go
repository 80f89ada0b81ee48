// Package proptest runs property tests from a fixed seed, so that a commit passes
// or fails the same way each time. RAPID_SEED or -rapid.seed gives another seed,
// and 0 a random one.
package proptest

import (
	"flag"
	"os"

	"pgregory.net/rapid"
)

// This runs after rapid has declared its flags, and before the command line is parsed.
func init() {
	if os.Getenv("RAPID_SEED") != "" {
		return
	}
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check is rapid.Check, from that seed.
func Check(t rapid.TB, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
