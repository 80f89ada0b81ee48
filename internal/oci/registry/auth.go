package registry

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/transport"
)

// access is the right that an operation needs.
type access int

const (
	read access = iota
	// readForPush asks for the right to push and makes do without. One token
	// then serves the whole push, and registries that deny a reader any answer
	// about a repository that does not exist yet give a pusher a plain 404.
	// It is the same as read for a client that is PullOnly.
	readForPush
	write
)

// grant holds the library's transport for one repository, which gets and renews
// tokens, adds the scopes that a challenge asks for, and answers the challenge
// of another registry that a redirect leads to.
type grant struct {
	mu   sync.Mutex
	auth http.RoundTripper
	// push says that auth has asked for the right to push, and readOnly that
	// the token service refuses such requests.
	push, readOnly bool
}

// authorize returns the transport for op. It makes a new one when there is
// none, when more rights are needed, or in place of one that was rejected.
func (s *session) authorize(ctx context.Context, op *operation, rejected http.RoundTripper) (http.RoundTripper, error) {
	l := s.login.Load()
	g, _ := l.grants.Get(op.repo.Path, func() (*grant, error) { return &grant{}, nil })
	g.mu.Lock()
	defer g.mu.Unlock()

	push := op.need == write || !g.readOnly && (op.need == readForPush && !s.client.opts.PullOnly || g.push)
	if g.auth != nil && g.auth != rejected && (g.push || !push) {
		return g.auth, nil
	}
	logIn := func() (http.RoundTripper, error) {
		scope := op.name.Scope("pull")
		if push {
			scope += ",push"
		}
		return ggcr.NewWithContext(ctx, s.registry, authn.FromConfig(l.AuthConfig), transport.Func(s.carry), []string{scope})
	}
	auth, err := logIn()
	if push && op.need != write && hasStatus(err, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden) {
		push, g.readOnly = false, true
		auth, err = logIn()
	}
	if err != nil {
		return nil, err
	}
	g.auth, g.push = auth, push
	return auth, nil
}

// sameHost stands for the registry's host in the address of its token service. The
// library refuses a token service at a private IP address unless the port is the
// registry's too, and GitLab, for one, serves tokens on another port.
const sameHost = "same-host.invalid"

// carry is the network as the library's login sees it. It answers the library's
// ping from memory, so that an unchanged artifact costs 2 requests (its token
// and its manifest) and not 3.
func (s *session) carry(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	own := s.url("")
	hostname := strings.TrimSuffix(own.Host, ":"+own.Port())
	if req.URL.Hostname() == sameHost {
		req.Host, req.URL.Host = "", strings.Replace(req.URL.Host, sameHost, hostname, 1)
	}
	if req.URL.RequestURI() != own.Path || req.Response != nil {
		return s.RoundTrip(req)
	}

	// The scheme tells the library whether the token service may speak plain HTTP.
	req.URL.Scheme = s.scheme
	if s.settings.PlainHTTP {
		req.URL.Scheme = "http"
	}
	resp := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{}, Body: http.NoBody, Request: req}
	if challenges := s.challenges.Load(); challenges != nil && s.login.Load().RegistryToken == "" {
		rename := strings.NewReplacer("://"+hostname+":", "://"+sameHost+":", "://"+hostname+"/", "://"+sameHost+"/")
		for _, challenge := range *challenges {
			realm := realmRE.FindString(challenge)
			resp.Header.Add(challengeHeader, strings.Replace(challenge, realm, rename.Replace(realm), 1))
		}
	}
	return resp, nil
}

const challengeHeader = "WWW-Authenticate"

var (
	bearerRE = regexp.MustCompile(`(?i)^\s*bearer\b`)
	realmRE  = regexp.MustCompile(`(?i)\brealm="[^"]*"`)
)

// noteChallenge reports whether resp is the registry's demand for a token, and
// remembers it if so. Some registries answer a ping without one.
func (s *session) noteChallenge(resp *http.Response) bool {
	challenges := resp.Header.Values(challengeHeader)
	if resp.StatusCode != http.StatusUnauthorized || !s.isOwn(resp.Request.URL) || !slices.ContainsFunc(challenges, bearerRE.MatchString) {
		return false
	}
	s.challenges.Store(&challenges)
	return true
}
