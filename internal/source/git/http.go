package git

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// defaultUsername accompanies a token. The forges require a name and ignore it.
const defaultUsername = "git"

// startHTTP prepares the session. Credentials go in as go-git's AuthMethod,
// which it withholds once a redirect leaves their scheme, host and port, and
// never in the URL, which errors repeat.
func (r *remote) startHTTP() error {
	username := cmp.Or(r.spec.Auth.Username, r.address.User.Username())
	password, _ := r.address.User.Password()
	if name := r.spec.Auth.PasswordEnv; name != "" {
		var err error
		if password, err = r.env.Secret(name, r.spec.Auth.Of("passwordEnv")); err != nil {
			return err
		}
	}
	var auth gittransport.AuthMethod
	if username != "" || password != "" {
		auth = &githttp.BasicAuth{Username: cmp.Or(username, defaultUsername), Password: password}
		r.secret = cmp.Or(password, username) // a name alone is a token
	}

	rt, err := r.env.Transport(r.spec.CAFile, r.spec.Of("caFile"))
	if err != nil {
		return err
	}
	bare := *r.address
	bare.User = nil
	endpoint, err := gittransport.NewEndpoint(strings.TrimRight(bare.String(), "/"))
	if err != nil {
		return diag.Errorf(driver.RuleSource, r.spec.Of("git"), "%s is not a Git address: %w", r.name, err)
	}
	r.session, err = githttp.NewClient(&http.Client{Transport: rt}).NewUploadPackSession(endpoint, auth)
	return err
}

// failure describes an error of the session. go-git appends the response's body
// to a refusal, where it may be a page of HTML or echo the request.
func (r *remote) failure(err error) error {
	if wrapper, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = wrapper.Err
	}
	access := "check that the credentials are valid and may read this repository"
	if r.secret == "" {
		access = "if the repository is private, set auth.passwordEnv to a variable that holds a token"
	}
	if response, ok := errors.AsType[*githttp.Err](err); ok {
		return diag.Remotef("%s answered with HTTP %d", r.name, response.StatusCode())
	}
	switch {
	case errors.Is(err, gittransport.ErrAuthenticationRequired):
		return diag.Remotef("%s denied access (HTTP 401)", r.name).Fix("%s", access)
	case errors.Is(err, gittransport.ErrAuthorizationFailed):
		return diag.Remotef("%s denied access (HTTP 403)", r.name).Fix("%s", access)
	case errors.Is(err, gittransport.ErrRepositoryNotFound):
		// Forges answer so for a private repository as well.
		return diag.Remotef("%s was not found (HTTP 404)", r.name).Fix("check the address; %s", access)
	case errors.Is(err, pktline.ErrInvalidPktLen):
		return diag.Remotef("%s did not answer in Git's smart HTTP protocol", r.name).
			Fix("use the address that git clone takes, not that of a web page")
	}
	if r.secret != "" && strings.Contains(err.Error(), r.secret) {
		err = errors.New(strings.ReplaceAll(err.Error(), r.secret, "***"))
	}
	return driver.Failed("fetching "+r.name, err)
}
