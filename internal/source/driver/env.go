package driver

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Env is what a driver takes from the run.
type Env struct {
	Getenv func(string) string
	Retry  transport.Retry
	// Cache holds what was fetched before. Fetch looks there first.
	Cache *cache.Cache
	// Offline forbids every request: Fetch gives ErrNotCached in place of one.
	Offline bool
	Limits  limit.Limits
	// Mirrors apply to the addresses that the source itself holds: those of its submodules.
	Mirrors config.Mirrors
}

// variableRE matches conventional variable names. Anything else may be a secret
// that was written in place of its variable's name; so may an AWS key ID.
var (
	variableRE = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	keyIDRE    = regexp.MustCompile(`^A[KS]IA[A-Z0-9]{16}$`)
)

// Secret returns the value of the variable name, which the config names at the
// given place. A missing one is an error, not a reason to go on anonymously.
func (e Env) Secret(name string, at report.Place) (string, error) {
	// A secret stored from a file often keeps the file's last line break.
	if value := strings.TrimRight(e.Getenv(name), "\r\n"); value != "" {
		return value, nil
	}
	if !variableRE.MatchString(name) || keyIDRE.MatchString(name) {
		return "", report.Errorf(report.RuleCredentials, at, "the variable that auth names is not set, or is empty").
			Fix("write the name of a variable here, not its value, and export that variable")
	}
	return "", report.Errorf(report.RuleCredentials, at, "the variable %s is not set, or is empty", name).
		Fix("export %s; in CI, pass the secret to this step", name)
}

// Login returns the user name and password that auth gives, or else those in an
// address. Either may be empty.
func (e Env) Login(auth config.Auth, inAddress *url.Userinfo) (username, password string, err error) {
	password, _ = inAddress.Password()
	if auth.PasswordEnv != "" {
		password, err = e.Secret(auth.PasswordEnv, auth.Of("passwordEnv"))
	}
	return cmp.Or(auth.Username, inAddress.Username()), password, err
}

// Transport returns a transport for one source. It also trusts caFile, if there
// is one, which the config names at the given place.
func (e Env) Transport(caFile string, at report.Place) (http.RoundTripper, error) {
	rt, err := transport.New(transport.Options{CAFile: caFile, Retry: e.Retry})
	if err != nil {
		return nil, report.Locate(err, at)
	}
	return bounded{rt}, nil
}
