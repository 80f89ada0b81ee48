package source

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// WithAccess returns spec, whose address comes from a manifest and not from the config, with the CA and the credentials
// of the configured source on its server. The error says that spec must not be read.
func WithAccess(spec config.Source, configured map[string]config.Source, getenv func(string) string) (config.Source, error) {
	l := newLenders(configured, getenv)
	l.withHTTP = true
	if spec.Bucket != "" {
		return l.lendBucket(spec)
	}
	return l.lend(spec), nil
}

// lenders are the configured sources, as holders of credentials.
type lenders struct {
	configured map[string]config.Source
	getenv     func(string) string
	// withHTTP lets http sources lend to downloads, beside Git sources.
	withHTTP bool
}

func newLenders(configured map[string]config.Source, getenv func(string) string) lenders {
	if getenv == nil {
		getenv = os.Getenv
	}
	return lenders{configured: configured, getenv: getenv}
}

func (l lenders) lend(spec config.Source) config.Source {
	l.lendAccess(&spec.Git, &spec)
	l.lendAccess(&spec.Download, &spec)
	return spec
}

// cloudEndpointRE matches the servers that Amazon and Microsoft run for all their customers' buckets.
var cloudEndpointRE = regexp.MustCompile(
	`^https://(s3(-fips)?(\.dualstack)?[.-][a-z]{2}(-[a-z]+)+-\d\.amazonaws\.com|[a-z0-9]+\.blob\.core\.windows\.net)$`)

// lendBucket refuses a server that only a manifest names: a cloud's client would send it the run's ambient credentials.
func (l lenders) lendBucket(spec config.Source) (config.Source, error) {
	endpoint := strings.TrimRight(spec.Endpoint, "/")
	isEndpoint := func(other string) bool { return strings.EqualFold(strings.TrimRight(other, "/"), endpoint) }
	scheme, _, _ := strings.Cut(spec.Bucket, "://")
	best := -1
	for _, name := range slices.Sorted(maps.Keys(l.configured)) {
		lender := l.configured[name]
		shared := sharedSegments(lender.Bucket, spec.Bucket)
		if strings.HasPrefix(lender.Bucket, scheme+"://") && isEndpoint(lender.Endpoint) && shared > best {
			spec.Auth, spec.CAFile, best = lender.Auth, lender.CAFile, shared
		}
	}
	isAmbient := scheme == "s3" && isEndpoint(cmp.Or(l.getenv("AWS_ENDPOINT_URL_S3"), l.getenv("AWS_ENDPOINT_URL")))
	isCloud := endpoint == "" ||
		cloudEndpointRE.MatchString(endpoint) && scheme != "gs" && (scheme == "azblob") == strings.HasSuffix(endpoint, ".net")
	if best < 0 && !isAmbient && !isCloud {
		return spec, report.Errorf(report.RuleCredentials, report.Place{},
			"no source of the config has the endpoint %s", transport.Redact(endpoint)).
			Fix("add a bucket source with that endpoint, to say which credentials it may see")
	}
	return spec, nil
}

// lendAccess gives spec the CA, the known hosts and the credentials of a configured source with the same scheme,
// host and port. Among several, the one whose path is closest wins. Credentials in the remote's own address come first.
// address points at the field of spec that holds that address, to which the user of a source's address may be added.
func (l lenders) lendAccess(address *string, spec *config.Source) {
	u, err := git.ParseAddress(*address)
	if err != nil || u.Host == "" {
		return
	}
	hasOwn, bestCA, bestHosts, bestAuth := u.User != nil, -1, -1, -1
	var knownHosts string
	for _, name := range slices.Sorted(maps.Keys(l.configured)) {
		lender := l.configured[name]
		home := lender.Git
		if l.withHTTP && spec.Download != "" {
			home = cmp.Or(home, lender.HTTP)
		}
		theirs, err := git.ParseAddress(home)
		if err != nil || !git.SameServer(theirs, u) {
			continue
		}
		shared := sharedSegments(theirs.Path, u.Path)
		if lender.CAFile != "" && shared > bestCA {
			spec.CAFile, bestCA = lender.CAFile, shared
		}
		if u.Scheme == "ssh" && lender.Auth.KnownHostsFile != "" && shared > bestHosts {
			knownHosts, bestHosts = lender.Auth.KnownHostsFile, shared
		}
		switch {
		case shared <= bestAuth || !hasSecrets(lender.Auth, l.getenv):
		case u.Scheme == "ssh":
			if lender.Auth.SSHKeyFile+lender.Auth.SSHKeyEnv+lender.Auth.PasswordEnv != "" {
				spec.Auth, bestAuth = lender.Auth, shared
				spec.Auth.Username = cmp.Or(u.User.Username(), lender.Auth.Username, theirs.User.Username())
			}
		case !hasOwn && (theirs.User != nil || lender.Auth.PasswordEnv != ""):
			u.User = theirs.User
			*address, spec.Auth, bestAuth = u.String(), lender.Auth, shared
		}
	}
	spec.Auth.KnownHostsFile = knownHosts
}

// hasSecrets reports whether the run has the secrets that auth names. A source that
// the run does not use may lack them, and the remote may do without.
func hasSecrets(auth config.Auth, getenv func(string) string) bool {
	if auth.SSHKeyFile != "" {
		if _, err := os.Stat(auth.SSHKeyFile); err != nil {
			return false
		}
	}
	isSet := func(variable string) bool { return variable == "" || getenv(variable) != "" }
	return isSet(auth.PasswordEnv) && isSet(auth.SSHKeyEnv)
}

// sharedSegments counts the leading segments that two repositories' paths have in common.
func sharedSegments(a, b string) int {
	as, bs := strings.Split(strings.TrimPrefix(a, "/"), "/"), strings.Split(strings.TrimPrefix(b, "/"), "/")
	n := 0
	for n < min(len(as), len(bs)) && strings.TrimSuffix(as[n], ".git") == strings.TrimSuffix(bs[n], ".git") {
		n++
	}
	return n
}
