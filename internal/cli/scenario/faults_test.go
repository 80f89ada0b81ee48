package scenario

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

// blobs lose|damage VARIABLE REPO has a registry lose or damage all blobs of a repository.
func cmdBlobs(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 3 && (args[0] == "lose" || args[0] == "damage"), "blobs lose|damage VARIABLE REPO")
	if r := registryOf(ts, args[1]); args[0] == "lose" {
		r.LoseBlobs(args[2])
	} else {
		r.DamageBlobs(args[2])
	}
}

// refuse VARIABLE [METHOD TEXT] has a registry deny the requests whose path holds TEXT, or with no METHOD none.
func cmdRefuse(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && (len(args) == 1 || len(args) == 3), "refuse VARIABLE [METHOD TEXT]")
	registryOf(ts, args[0]).SetHook(registrytest.When(
		func(req *http.Request) bool {
			return len(args) == 3 && req.Method == args[1] && strings.Contains(req.URL.Path, args[2])
		},
		func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			registrytest.Refuse(w, http.StatusForbidden, "DENIED", "not allowed")
		}))
}

// pause VARIABLE holds back the next upload of a manifest until the file "go-on" exists, and creates "paused" when it arrives.
func cmdPause(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "pause VARIABLE")
	paused, goOn := ts.MkAbs("paused"), ts.MkAbs("go-on")
	var isTaken atomic.Bool
	registryOf(ts, args[0]).SetHook(registrytest.When(
		func(req *http.Request) bool {
			return req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/manifests/") && isTaken.CompareAndSwap(false, true)
		},
		func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			_ = os.WriteFile(paused, nil, 0o600)
			awaitFile(goOn)
			next.ServeHTTP(w, req)
		}))
}

// await FILE waits until a file exists.
func cmdAwait(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "await FILE")
	if !awaitFile(ts.MkAbs(args[0])) {
		ts.Fatalf("%s never came", args[0])
	}
}

func awaitFile(name string) bool {
	for end := time.Now().Add(2 * time.Minute); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(name); err == nil {
			return true
		}
	}
	return false
}
