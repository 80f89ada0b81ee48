package registry

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/memo"
)

// expiryMargin is how long before its end a login is replaced.
const expiryMargin = time.Minute

// Account is a user name and a password that expires.
type Account struct {
	User, Password string
	// Expires is zero when it is not known.
	Expires time.Time
}

// LoginFunc gets an account for the registry at origin, which is a scheme and a
// host. rt carries requests to that registry, with its TLS settings. It is
// called before the first request, and again when the account has expired.
type LoginFunc func(ctx context.Context, origin url.URL, rt http.RoundTripper) (Account, error)

// login is what the user has for a host. Without any, requests are anonymous.
type login struct {
	authn.AuthConfig
	// err is why Docker's credentials could not be read. It matters only once
	// the registry denies something: a broken helper does not block public reads.
	err error
	// expires is zero unless a LoginFunc has said when.
	expires time.Time
	// former is the login that this one has replaced, if any.
	former *login
	// grants is keyed by repository.
	grants memo.Map[string, *grant]
}

func basicLogin(user, password string) *login {
	// The library falls back on Auth where the user or the password is empty.
	encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	return &login{AuthConfig: authn.AuthConfig{Username: user, Password: password, Auth: encoded}}
}

// findLogin reads credentials in the form of Host.Credentials or, if there are none, Docker's.
func findLogin(ctx context.Context, registry name.Registry, credentials string) *login {
	if user, password, ok := strings.Cut(credentials, ":"); ok {
		return basicLogin(user, password)
	}
	if credentials != "" {
		return &login{AuthConfig: authn.AuthConfig{RegistryToken: credentials}}
	}
	// A credential helper takes no context, and may wait for a person.
	found := make(chan *login, 1)
	go func() { found <- dockerLogin(registry) }()
	select {
	case l := <-found:
		return l
	case <-ctx.Done():
		return &login{err: ctx.Err()}
	}
}

func dockerLogin(registry name.Registry) *login {
	auth, err := authn.DefaultKeychain.Resolve(registry)
	if err != nil {
		return &login{err: err}
	}
	config, err := auth.Authorization()
	if err != nil {
		return &login{err: err}
	}
	return &login{AuthConfig: *config}
}

func (l *login) isAnonymous() bool { return l.AuthConfig == authn.AuthConfig{} }

// secrets returns the strings that must never be printed. Some may be empty.
func (l *login) secrets() []string {
	if l == nil {
		return nil
	}
	return append(l.former.secrets(), basicLogin(l.Username, l.Password).Auth, l.Password, l.IdentityToken, l.RegistryToken)
}

// renewal is the state of a session's LoginFunc.
type renewal struct {
	mu sync.Mutex
	// err is kept, so that a cloud that refuses is asked once.
	err error
	// accepted says that the registry has taken one of the logins.
	accepted atomic.Bool
}

// renew replaces stale, unless another request has done so.
func (s *session) renew(ctx context.Context, stale *login) error {
	s.renewal.mu.Lock()
	defer s.renewal.mu.Unlock()
	if s.renewal.err != nil || s.login.Load() != stale {
		return s.renewal.err
	}
	account, err := s.settings.Login(ctx, url.URL{Scheme: s.scheme, Host: s.registry.RegistryStr()}, s)
	if err != nil && ctx.Err() != nil {
		return s.explain(ctx, ctx.Err())
	}
	if err != nil {
		s.renewal.err = hostWide(err)
		return s.renewal.err
	}
	fresh := basicLogin(account.User, account.Password)
	fresh.expires, fresh.former = account.Expires, stale
	s.login.Store(fresh)
	return nil
}

// withLogin calls attempt under a login that has not expired.
func (s *session) withLogin(ctx context.Context, attempt func() error) error {
	if l := s.login.Load(); !l.expires.IsZero() && time.Until(l.expires) < expiryMargin {
		if err := s.renew(ctx, l); err != nil {
			return err
		}
	}
	used := s.login.Load()
	err := attempt()
	if err == nil || isAbsent(err) {
		s.renewal.accepted.Store(true)
	}
	// A registry that has never taken a login does not know the identity: a new one is no better.
	if s.settings.Login == nil || !hasExpired(err) || !s.renewal.accepted.Load() {
		return err
	}
	if err := s.renew(ctx, used); err != nil {
		return err
	}
	return attempt()
}

// hasExpired reports whether err may be about an expired login. ECR says so in
// the body of a 403, which the answer to a HEAD lacks.
func hasExpired(err error) bool {
	answer, ok := errors.AsType[*ggcr.Error](err)
	if ok && answer.StatusCode == http.StatusForbidden {
		return answer.Request.Method == http.MethodHead || registrySays(err, "expired")
	}
	return hasStatus(err, http.StatusUnauthorized)
}
