package registrytest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// TokenPath is where a registry with BearerAuth hands out tokens.
const TokenPath = "/token"

var routeRE = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs|tags|referrers)/(.*)$`)

type account struct {
	user, password string
	push           bool
}

// grant is what one token allows.
type grant struct {
	repo string
	push bool
}

// BasicAuth demands this user and password with every request.
func BasicAuth(user, password string) Option {
	return func(r *Registry) { r.accounts = append(r.accounts, account{user, password, true}) }
}

// BearerAuth demands a token per repository, which this user and password get at TokenPath.
func BearerAuth(user, password string) Option {
	return func(r *Registry) {
		BasicAuth(user, password)(r)
		r.bearer = true
	}
}

// Reader adds an account that cannot push. The token service refuses its
// requests for that right outright, as the stricter real ones do.
func Reader(user, password string) Option {
	return func(r *Registry) { r.accounts = append(r.accounts, account{user, password, false}) }
}

// ExpireTokens makes all tokens handed out so far invalid.
func (r *Registry) ExpireTokens() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.grants)
}

// admit reports whether req may go on. If not, it has been answered.
func (r *Registry) admit(w http.ResponseWriter, req *http.Request) bool {
	if len(r.accounts) == 0 {
		return true
	}
	writes := Request{req.Method, req.URL.Path}.IsWrite()
	if r.bearer && req.URL.Path != TokenPath {
		return r.checkToken(w, req, writes)
	}
	user, password, _ := req.BasicAuth()
	i := slices.IndexFunc(r.accounts, func(a account) bool { return a.user == user && a.password == password })
	scope := strings.Split(req.FormValue("scope"), ":")
	wantsPush := strings.Contains(scope[len(scope)-1], "push")
	switch {
	case i < 0:
		w.Header().Set("WWW-Authenticate", `Basic realm="registrytest"`)
		Refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
	case (writes || wantsPush) && !r.accounts[i].push:
		Refuse(w, http.StatusForbidden, "DENIED", "this account cannot push")
	case r.bearer:
		token := rand.Text()
		r.mu.Lock()
		r.grants[token] = grant{repo: scope[min(1, len(scope)-1)], push: wantsPush}
		r.mu.Unlock()
		_, _ = fmt.Fprintf(w, `{"token": %q}`, token)
	default:
		return true
	}
	return false
}

func (r *Registry) checkToken(w http.ResponseWriter, req *http.Request, writes bool) bool {
	r.mu.Lock()
	g, valid := r.grants[strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")]
	r.mu.Unlock()
	route := routeRE.FindStringSubmatch(req.URL.Path)
	if valid && (route == nil || g.repo == route[1]) && (g.push || !writes) {
		return true
	}
	scheme := "http"
	if r.tls {
		scheme = "https"
	}
	challenge := fmt.Sprintf(`Bearer realm="%s://%s%s",service="registrytest"`, scheme, req.Host, TokenPath)
	if route != nil {
		actions := "pull"
		if writes {
			actions = "pull,push"
		}
		challenge += fmt.Sprintf(`,scope="repository:%s:%s"`, route[1], actions)
	}
	w.Header().Set("WWW-Authenticate", challenge)
	Refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "a valid token is required")
	return false
}
