package registrytest

import (
	"cmp"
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
	repo    string
	actions []string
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
// requests for that right outright, as the stricter real ones do. That of a profile leaves the right out.
func Reader(user, password string) Option {
	return func(r *Registry) { r.accounts = append(r.accounts, account{user, password, false}) }
}

// ExpireTokens makes all tokens handed out so far invalid.
func (r *Registry) ExpireTokens() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.grants)
}

// Scopes returns those that tokens were asked for since the start or the last Reset.
func (r *Registry) Scopes() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.scopes)
}

// admit reports whether req may go on. If not, it has been answered.
func (r *Registry) admit(w http.ResponseWriter, req *http.Request) bool {
	if len(r.accounts) == 0 {
		return true
	}
	if r.bearer && req.URL.Path != TokenPath {
		return r.checkToken(w, req)
	}
	user, password, _ := req.BasicAuth()
	i := slices.IndexFunc(r.accounts, func(a account) bool { return a.user == user && a.password == password })
	switch {
	case i < 0:
		w.Header().Set("WWW-Authenticate", `Basic realm="registrytest"`)
		Refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
	case r.bearer:
		r.serveToken(w, req, r.accounts[i])
	case Request{req.Method, req.URL.Path}.IsWrite() && !r.accounts[i].push:
		cannotPush.write(w)
	default:
		return true
	}
	return false
}

var cannotPush = Refusal{http.StatusForbidden, "DENIED", "this account cannot push"}

// serveToken reads only the first scope unless there is a profile, as some real services do.
func (r *Registry) serveToken(w http.ResponseWriter, req *http.Request, who account) {
	hosted, scopes := r.profile.Name != "", req.URL.Query()["scope"]
	var g grant
	for i, scope := range scopes {
		if parts := strings.Split(scope, ":"); len(parts) == 3 && (i == 0 || hosted && parts[1] == g.repo) {
			g = grant{parts[1], append(g.actions, strings.Split(parts[2], ",")...)}
		}
	}
	changes := func(action string) bool { return action == "push" || action == "delete" }
	if !who.push {
		if !hosted && slices.ContainsFunc(g.actions, changes) {
			cannotPush.write(w)
			return
		}
		g.actions = slices.DeleteFunc(g.actions, changes)
	}
	if r.profile.CreatesOnLogin && slices.Contains(g.actions, "push") {
		r.Create(g.repo)
	}
	token := rand.Text()
	r.mu.Lock()
	r.grants[token], r.scopes = g, append(r.scopes, scopes...)
	r.mu.Unlock()
	_, _ = fmt.Fprintf(w, `{"token": %q}`, token)
}

// action returns what a token needs for a request on a kind of thing in a repository.
func (r *Registry) action(req *http.Request, kind string) string {
	switch {
	case req.Method == http.MethodDelete:
		return cmp.Or(r.profile.DeleteAction, "push")
	case Request{req.Method, req.URL.Path}.IsWrite():
		return "push"
	case kind == "tags":
		return cmp.Or(r.profile.ListAction, "pull")
	}
	return "pull"
}

func (r *Registry) checkToken(w http.ResponseWriter, req *http.Request) bool {
	r.mu.Lock()
	g, valid := r.grants[strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")]
	r.mu.Unlock()
	route := routeRE.FindStringSubmatch(req.URL.Path)
	if valid && (route == nil || g.repo == route[1] && slices.Contains(g.actions, r.action(req, route[2]))) {
		return true
	}
	r.challenge(w, req)
	return false
}

// challenge demands a token that allows req.
func (r *Registry) challenge(w http.ResponseWriter, req *http.Request) {
	scheme := "http"
	if r.tls {
		scheme = "https"
	}
	challenge := fmt.Sprintf(`Bearer realm="%s://%s%s",service="registrytest"`, scheme, req.Host, TokenPath)
	if route := routeRE.FindStringSubmatch(req.URL.Path); route != nil {
		actions := r.action(req, route[2])
		if actions == "push" {
			actions = "pull,push"
		}
		challenge += fmt.Sprintf(`,scope="repository:%s:%s"`, route[1], actions)
	}
	w.Header().Set("WWW-Authenticate", challenge)
	Refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "a valid token is required")
}
