package scenario

import (
	"net/http"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/oci/sign/sigstoretest"
)

// sigstore VARIABLE ISSUER SUBJECT starts a private Sigstore, with its files in
// VARIABLE_ROOT and VARIABLE_CONFIG, and makes the script a GitHub Actions job
// of that identity. "shutdown VARIABLE" makes its log refuse entries.
func cmdSigstore(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 3, "sigstore VARIABLE ISSUER SUBJECT")
	s := sigstoretest.Start(stateOf(ts).t)
	stateOf(ts).stops[args[0]] = func() { s.Fail(sigstoretest.Rekor, http.StatusForbidden) }
	ts.Setenv(args[0]+"_ROOT", s.TrustedRoot)
	ts.Setenv(args[0]+"_CONFIG", s.SigningConfig)
	for name, value := range s.GitHubEnv(sigstoretest.Identity{Issuer: args[1], Subject: args[2]}) {
		ts.Setenv(name, value)
	}
}
