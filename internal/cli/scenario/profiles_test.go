package scenario

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

// hosted VARIABLE PROFILE [signed-only] starts a registry that behaves as a hosted one, and puts its host in VARIABLE.
// The user ci may push and the user viewer may not. Both have the password s3cret-pw.
func cmdHosted(ts *testscript.TestScript, neg bool, args []string) {
	const text = "hosted VARIABLE PROFILE [signed-only]"
	usage(ts, !neg && (len(args) == 2 || len(args) == 3 && args[2] == "signed-only"), text)
	profiles := registrytest.Profiles()
	i := slices.IndexFunc(profiles, func(p registrytest.Profile) bool { return p.Name == args[1] })
	usage(ts, i >= 0, text)
	opts := []registrytest.Option{
		registrytest.Like(profiles[i]), registrytest.Account("ci", "s3cret-pw"), registrytest.Reader("viewer", "s3cret-pw"),
	}
	if len(args) == 3 {
		opts = append(opts, registrytest.SignedOnly())
	}
	r := registrytest.Start(stateOf(ts).t, opts...)
	stateOf(ts).registries[args[0]], stateOf(ts).stops[args[0]] = r, r.Close
	ts.Setenv(args[0], r.Host)
}

// pullonly VARIABLE repos COUNT asserts that a registry has that many repositories, and
// that since the last writes it was asked for tokens, but never for the right to push.
func cmdPullOnly(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 3 && args[1] == "repos", "pullonly VARIABLE repos COUNT")
	r := registryOf(ts, args[0])
	if scopes := strings.Join(r.Scopes(), " "); scopes == "" || strings.Contains(scopes, "push") {
		ts.Fatalf("the scopes were %q", scopes)
	}
	if repos := r.Repositories(); strconv.Itoa(len(repos)) != args[2] {
		ts.Fatalf("the repositories are %q", repos)
	}
}

// [!] nosigning VARIABLE makes a registry refuse legacy signatures, or with ! take them again.
func cmdNoSigning(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, len(args) == 1, "[!] nosigning VARIABLE")
	registryOf(ts, args[0]).SetHook(registrytest.When(
		func(req *http.Request) bool {
			return !neg && req.Method == http.MethodPut && strings.HasSuffix(req.URL.Path, ".sig")
		},
		func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			registrytest.Refuse(w, http.StatusForbidden, "DENIED", "the quota is used up")
		}))
}
