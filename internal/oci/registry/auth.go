package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// access is the right that a request needs.
type access int

const (
	read access = iota
	// readForPush asks for the right to push and makes do without. One token
	// then serves the whole push, and registries that deny a reader any answer
	// about a repository that does not exist yet give a pusher a plain 404.
	readForPush
	write
)

// login is what the user has for a host. Without any, requests are anonymous.
type login struct {
	authn.AuthConfig
	// err is why Docker's credentials could not be read. It matters only once
	// the registry denies something: a broken helper does not block public reads.
	err error
	// expires is zero unless a LoginFunc has said when.
	expires time.Time
	// former holds the secrets of the logins that this one has replaced.
	former []string
}

func findLogin(ctx context.Context, registry name.Registry, credentials string) login {
	if user, password, ok := strings.Cut(credentials, ":"); ok {
		return login{AuthConfig: authn.AuthConfig{Username: user, Password: password}}
	}
	if credentials != "" {
		return login{AuthConfig: authn.AuthConfig{RegistryToken: credentials}}
	}
	// A credential helper takes no context, and may wait for a person.
	found := make(chan login, 1)
	go func() {
		auth, err := authn.DefaultKeychain.Resolve(registry)
		if err != nil {
			found <- login{err: err}
			return
		}
		config, err := auth.Authorization()
		if err != nil {
			found <- login{err: err}
			return
		}
		found <- login{AuthConfig: *config}
	}()
	select {
	case l := <-found:
		return l
	case <-ctx.Done():
		return login{err: ctx.Err()}
	}
}

// header is the Authorization header for a registry that hands out no tokens.
func (l login) header() string {
	switch {
	case l.RegistryToken != "":
		return "Bearer " + l.RegistryToken
	case l.Username != "" || l.Password != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(l.Username+":"+l.Password))
	}
	return ""
}

// secrets returns the strings that must never be printed. Some may be empty.
func (l login) secrets() []string {
	_, encoded, _ := strings.Cut(l.header(), " ")
	return append([]string{encoded, l.Password, l.IdentityToken}, l.former...)
}

// currentLogin is anonymous until the registry has been reached.
func (s *session) currentLogin() login {
	if l := s.login.Load(); l != nil {
		return *l
	}
	return login{}
}

// token is the bearer token for one repository.
type token struct {
	mu     sync.Mutex
	header string
	// push says that the token was asked for with the right to push, and
	// readOnly that the token service refuses such requests.
	push, readOnly bool
}

// rejection is a header that the registry turned down, and the scope that it asked for.
type rejection struct{ header, scope string }

// authorize returns the Authorization header for a request. It gets a new
// token when there is none, when more rights are needed, or after a rejection.
func (s *session) authorize(ctx context.Context, repo string, need access, last rejection) (string, error) {
	challenge := s.bearer.Load()
	if l := s.currentLogin(); challenge == nil || l.RegistryToken != "" {
		return l.header(), nil
	}
	t := s.tokens.at(repo)
	t.mu.Lock()
	defer t.mu.Unlock()

	push := need == write || (!t.readOnly && (need == readForPush || t.push))
	if t.header != "" && t.header != last.header && (t.push || !push) {
		return t.header, nil
	}
	value, err := s.exchange(ctx, challenge, repo, push, last.scope)
	if push && need != write && hasStatus(err, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden) {
		push, t.readOnly = false, true
		value, err = s.exchange(ctx, challenge, repo, push, last.scope)
	}
	if err != nil {
		return "", s.loginFailure(ctx, repo, err)
	}
	t.header, t.push = "Bearer "+value, push
	return t.header, nil
}

func (s *session) exchange(ctx context.Context, challenge *ggcr.Challenge, repo string, push bool, asked string) (string, error) {
	resource := "repository:" + s.repository(repo) + ":"
	scopes := []string{resource + "pull"}
	if push {
		scopes[0] += ",push"
	}
	if asked != "" && !strings.HasPrefix(asked, resource) {
		// A proxy knows the repository by another name. Some token services read only the first scope.
		scopes = []string{asked, scopes[0]}
	}
	// Exchange refuses a token service on a private address other than the
	// registry's own. Another port of the same host is as trustworthy.
	trusted := s.registry
	if realm, err := url.Parse(challenge.Parameters["realm"]); err == nil && realm.Hostname() == s.url("").Hostname() {
		if sibling, err := name.NewRegistry(realm.Host); err == nil {
			trusted = sibling
		}
	}
	for failed := 1; ; failed++ {
		t, err := ggcr.Exchange(ctx, trusted, authn.FromConfig(s.currentLogin().AuthConfig), s, scopes, challenge)
		if err == nil {
			return cmp.Or(t.AccessToken, t.Token), nil
		}
		// The transport has already repeated whatever did not fail in the body.
		_, unsent := errors.AsType[*url.Error](err)
		_, answered := errors.AsType[*ggcr.Error](err)
		if unsent || answered || !s.client.opts.Retry.Again(ctx, failed) {
			return "", err
		}
	}
}

func (s *session) loginFailure(ctx context.Context, repo string, err error) error {
	if answer, ok := errors.AsType[*ggcr.Error](err); ok {
		err := s.refusal("log in for "+repo, answer)
		if answer.StatusCode == http.StatusNotFound && !hasCode(answer, ggcr.NameUnknownErrorCode) {
			return hostWide(err) // the token service is missing, which says nothing of the repository
		}
		return err
	}
	if _, unsent := errors.AsType[*url.Error](err); unsent || ctx.Err() != nil {
		return s.explain(ctx, err)
	}
	// The lines after the first quote the response, which may hold a token.
	reason, _, _ := strings.Cut(transport.Plain(err).Error(), "\n")
	if _, garbled := errors.AsType[*json.SyntaxError](err); garbled {
		reason = "the answer is a web page, or is cut short"
	}
	return hostWide(report.Remotef("registry %s gave no usable token: %s", s.host, s.quote(strings.TrimSuffix(reason, ":"))).
		Fix("check the registry's token service"))
}

// noteChallenge records the token challenge of a 401, if it has one, and returns its scope.
func (s *session) noteChallenge(ctx context.Context, header http.Header) string {
	// go-containerregistry exposes its challenge parser only through Ping.
	challenge, err := ggcr.Ping(ctx, name.Registry{}, replay(header))
	if err != nil || !strings.EqualFold(challenge.Scheme, "bearer") {
		return ""
	}
	challenge.Insecure = s.scheme == "http" || s.settings.PlainHTTP
	s.bearer.Store(challenge)
	return challenge.Parameters["scope"]
}

// replay answers every request with a 401 that has these headers.
type replay http.Header

func (r replay) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header(r), Body: http.NoBody}, nil
}
