package scenario

import (
	"fmt"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/ci/citest"
)

// forge VARIABLE starts a citest.Forge and puts its URL in VARIABLE.
func cmdForge(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "forge VARIABLE")
	s := stateOf(ts)
	s.forge = citest.Start(s.t)
	ts.Setenv(args[0], s.forge.URL)
}

// comments prints the comments of the last forge, each after a line with its ID.
func cmdComments(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 0 && stateOf(ts).forge != nil, "comments, after forge")
	out := ts.Stdout()
	for _, n := range stateOf(ts).forge.Notes() {
		_, _ = fmt.Fprintf(out, "comment %d\n%s\n", n.ID, n.Body)
	}
}
