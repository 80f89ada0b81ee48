package scenario

import (
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/ci/citest"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

type stateKey struct{}

// state holds the servers of one script, by the variable that names each.
type state struct {
	t          testing.TB
	registries map[string]*registrytest.Registry
	buckets    map[string]*sourcetest.S3
	helmRepos  map[string]*sourcetest.HelmRepo
	forge      *citest.Forge
	// stops has the way to stop each server.
	stops map[string]func()
}

func newState(t testing.TB) *state {
	return &state{
		t: t, registries: map[string]*registrytest.Registry{}, buckets: map[string]*sourcetest.S3{},
		helmRepos: map[string]*sourcetest.HelmRepo{}, stops: map[string]func(){},
	}
}

func stateOf(ts *testscript.TestScript) *state { return ts.Value(stateKey{}).(*state) }

func registryOf(ts *testscript.TestScript, variable string) *registrytest.Registry {
	r := stateOf(ts).registries[variable]
	if r == nil {
		ts.Fatalf("no registry %s was started", variable)
	}
	return r
}

// registry VARIABLE [OPTION...] starts a registry and puts its host in VARIABLE.
//
//	auth       demands the user ci with the password s3cret-pw
//	tls        serves HTTPS, with the CA's file in VARIABLE_CA
//	immutable  refuses to write a tag twice
//	oci-only   refuses Flux's media types
//	referrers  has the referrers API
//	no-bundle  refuses Sigstore bundles
//	stall      never answers a write, and creates the file "stalled" when one arrives
//	dead       stops at once
func cmdRegistry(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) >= 1, "registry VARIABLE [OPTION...]")
	stalled := ts.MkAbs("stalled")
	known := map[string]registrytest.Option{
		"auth":      registrytest.BearerAuth("ci", "s3cret-pw"),
		"tls":       registrytest.TLS(),
		"immutable": registrytest.ImmutableTags(),
		"oci-only":  registrytest.ConfigTypes("application/vnd.oci.image.config.v1+json"),
		"referrers": registrytest.ReferrersAPI(),
		"no-bundle": registrytest.ConfigTypes(registrytest.FluxConfig, "application/vnd.oci.image.config.v1+json"),
		"dead":      func(*registrytest.Registry) {},
		"stall": registrytest.WithHook(registrytest.When(
			func(req *http.Request) bool { return req.Method == http.MethodPost },
			func(_ http.ResponseWriter, req *http.Request, _ http.Handler) {
				_ = os.WriteFile(stalled, nil, 0o600)
				_, _ = io.Copy(io.Discard, req.Body)
				<-req.Context().Done()
			})),
	}
	var opts []registrytest.Option
	for _, name := range args[1:] {
		usage(ts, known[name] != nil, "registry: unknown option "+name)
		opts = append(opts, known[name])
	}
	r := registrytest.Start(stateOf(ts).t, opts...)
	if slices.Contains(args[1:], "dead") {
		r.Close()
	}
	stateOf(ts).registries[args[0]], stateOf(ts).stops[args[0]] = r, r.Close
	ts.Setenv(args[0], r.Host)
	ts.Setenv(args[0]+"_CA", r.CAFile)
}

// [!] writes VARIABLE asserts that a registry was written to since the last writes.
func cmdWrites(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, len(args) == 1, "[!] writes VARIABLE")
	r := registryOf(ts, args[0])
	if (r.Writes() > 0) == neg {
		ts.Fatalf("%d writes among %v", r.Writes(), r.Requests())
	}
	r.Reset()
}

// [!] tagged VARIABLE REPO:TAG [DIGEST] asserts that a tag exists, and what it holds.
func cmdTagged(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, len(args) == 2 || len(args) == 3, "[!] tagged VARIABLE REPO:TAG [DIGEST]")
	repo, tag, _ := strings.Cut(args[1], ":")
	digest := registryOf(ts, args[0]).Digest(repo, tag)
	if ok := digest != "" && (len(args) == 2 || digest == args[2]); ok == neg {
		ts.Fatalf("%s holds %q", args[1], digest)
	}
}

// gitserver VARIABLE DIR [USER] serves the repositories in DIR to USER, or ci, with the
// password s3cret-pw, and puts the server's URL in VARIABLE.
func cmdGitServer(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && (len(args) == 2 || len(args) == 3), "gitserver VARIABLE DIR [USER]")
	user := append(args, "ci")[2]
	server := sourcetest.StartGit(stateOf(ts).t, sourcetest.GitOptions{Root: ts.MkAbs(args[1]), Username: user, Password: "s3cret-pw"})
	stateOf(ts).stops[args[0]] = server.Close
	ts.Setenv(args[0], server.URL)
}

// bucket VARIABLE DIR serves the files of DIR as a bucket of that name, one
// to a page, and puts the server's URL in VARIABLE. Used again, it uploads them again.
func cmdBucket(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "bucket VARIABLE DIR")
	s := stateOf(ts)
	server := s.buckets[args[0]]
	if server == nil {
		server = sourcetest.StartS3(s.t, sourcetest.S3Options{PageSize: 1})
		s.buckets[args[0]], s.stops[args[0]] = server, server.Close
	}
	for _, key := range filesIn(ts, args[1]) {
		server.Put(args[1], key, ts.ReadFile(args[1]+"/"+key))
	}
	ts.Setenv(args[0], server.URL)
}

// shutdown VARIABLE... stops servers.
func cmdShutdown(ts *testscript.TestScript, neg bool, args []string) {
	for _, variable := range args {
		stop := stateOf(ts).stops[variable]
		usage(ts, !neg && stop != nil, "shutdown VARIABLE...")
		stop()
	}
}
