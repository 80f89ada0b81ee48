package scenario

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/source/release/releasetest"
)

// releases VARIABLE [OPTION] starts a mirror of Flux's releases and puts its
// base URL in VARIABLE. It holds tiny stand-ins for v2.7.5 and for v2.8.8, the latest.
//
//	tampered  serves v2.8.8 with a byte changed
//	dir=DIR   serves the files in DIR instead
//	copy=DIR  also writes the mirror's files to DIR
func cmdReleases(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && (len(args) == 1 || len(args) == 2), "releases VARIABLE [OPTION]")
	s, variable := stateOf(ts), args[0]
	site := releasetest.Site(s.t, "v2.7.5", "v2.8.8")
	handler := releasetest.Handler(site, "v2.8.8")
	switch option, dir, _ := strings.Cut(strings.Join(args[1:], ""), "="); option {
	case "":
	case "tampered":
		// A byte of gzip's timestamp: the tarball still unpacks.
		site["download/v2.8.8/manifests.tar.gz"].Data[4]++
	case "dir":
		handler = http.FileServer(http.Dir(ts.MkAbs(dir)))
	case "copy":
		ts.Check(os.CopyFS(ts.MkAbs(dir), site))
	default:
		usage(ts, false, "releases: unknown option "+option)
	}
	server := httptest.NewServer(handler)
	ts.Defer(server.Close)
	ts.Setenv(variable, server.URL)
}
