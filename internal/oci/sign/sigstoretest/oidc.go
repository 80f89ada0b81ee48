package sigstoretest

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Identity is what a certificate says of a CI job.
type Identity struct {
	// Issuer and Subject are URLs.
	Issuer, Subject string
}

// TokenMark is part of every token and credential, for tests that look for leaks.
const TokenMark = "s3cret-token"

// GitHubEnv returns the variables of a GitHub Actions job that may ask for tokens.
func (s *Sigstore) GitHubEnv(id Identity) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	credential := TokenMark + rand.Text()
	s.jobs[credential] = id
	return map[string]string{
		"ACTIONS_ID_TOKEN_REQUEST_URL":   s.server.URL + string(OIDC) + "?api-version=2.0",
		"ACTIONS_ID_TOKEN_REQUEST_TOKEN": credential,
	}
}

// GitLabEnv returns the variables of a GitLab job that has an ID token.
func (s *Sigstore) GitLabEnv(id Identity) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return map[string]string{"SIGSTORE_ID_TOKEN": s.issue(id)}
}

// claim is the token's subject, which in CI is never that of the certificate.
func (id Identity) claim() string { return "job:" + id.Subject }

func (s *Sigstore) issue(id Identity) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := marshal(map[string]string{"iss": id.Issuer, "sub": id.claim(), "aud": "sigstore"})
	token := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims) + "." + TokenMark + rand.Text()
	s.identities[token] = id
	return token
}

func (s *Sigstore) serveToken(w http.ResponseWriter, r *http.Request) error {
	id, ok := s.jobs[bearer(r)]
	if !ok {
		return errors.New("unknown job")
	}
	if query := r.URL.Query(); query.Get("audience") != "sigstore" || query.Get("api-version") == "" {
		return errors.New("wrong audience or API version")
	}
	_, err := fmt.Fprintf(w, `{"value":%q}`, s.issue(id))
	return err
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}
