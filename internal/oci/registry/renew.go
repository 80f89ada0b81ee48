package registry

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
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
	s.login.Store(&login{
		AuthConfig: authn.AuthConfig{Username: account.User, Password: account.Password},
		expires:    account.Expires,
		former:     s.currentLogin().secrets(),
	})
	return nil
}

// do is try with a login that has not expired.
func (s *session) do(ctx context.Context, r request) (*http.Response, error) {
	if s.settings.Login == nil {
		return s.try(ctx, r)
	}
	if l := s.login.Load(); !l.expires.IsZero() && time.Until(l.expires) < expiryMargin {
		if err := s.renew(ctx, l); err != nil {
			return nil, err
		}
	}
	for renewed := false; ; renewed = true {
		used := s.login.Load()
		resp, err := s.try(ctx, r)
		if err == nil || isAbsent(err) {
			s.renewal.accepted.Store(true)
		}
		// A registry that has never taken a login does not know the identity: a new one is no better.
		if renewed || !hasExpired(r, err) || !s.renewal.accepted.Load() {
			return resp, err
		}
		if err := s.renew(ctx, used); err != nil {
			return nil, err
		}
	}
}

// hasExpired reports whether err may be about an expired login. ECR says so in
// the body of a 403, which the answer to a HEAD lacks.
func hasExpired(r request, err error) bool {
	if hasStatus(err, http.StatusForbidden) {
		return r.method == http.MethodHead || strings.Contains(err.Error(), "expired")
	}
	return hasStatus(err, http.StatusUnauthorized)
}
