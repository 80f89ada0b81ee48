package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// defaultUsername accompanies a token, for which the forges require a name. All but
// Bitbucket Cloud ignore it. It is also their account for SSH.
const defaultUsername = "git"

// bitbucketNames is the remedy for a login that Bitbucket Cloud refuses.
const bitbucketNames = "Bitbucket Cloud checks the user name too: set auth.username to x-token-auth for an access token of a " +
	"repository, project or workspace, or to x-bitbucket-api-token-auth for an API token; if it is so, "

// sha256LineRE matches what go-git leaves of a server's first reference when it has taken 40 of 64 digits for the hash.
var sha256LineRE = regexp.MustCompile(`^[0-9a-f]{24} `)

// isSHA256 reports whether err comes from reading the references of a SHA-256 repository.
func isSHA256(err error) bool {
	unexpected, ok := errors.AsType[*packp.ErrUnexpectedData](err)
	return ok && sha256LineRE.Match(unexpected.Data)
}

// endsEarly reports whether an answer ended before or between two lines. For the latter, go-git does not wrap io.EOF.
func endsEarly(err error) bool {
	unexpected, ok := errors.AsType[*packp.ErrUnexpectedData](err)
	return ok && strings.HasSuffix(unexpected.Msg, ": EOF") || errors.Is(err, packp.ErrEmptyInput)
}

// logIn starts the session, and returns what the server offers.
func (r *remote) logIn(ctx context.Context) (*packp.AdvRefs, error) {
	if r.address.Scheme == "ssh" {
		r.session = &sshSession{spec: r.spec, env: r.env, address: r.address, name: r.name}
		return r.session.AdvertisedReferencesContext(ctx)
	}
	username, password, err := r.env.Login(r.spec.Auth, r.address.User)
	if err != nil {
		return nil, err
	}
	configured := login{username: username, password: password}
	rt, err := r.env.Transport(r.spec.CAFile, r.spec.Of("caFile"))
	if err != nil {
		return nil, err
	}
	r.notes = nil
	try := func(l login) (*packp.AdvRefs, error) {
		if err := r.startHTTP(rt, l); err != nil {
			return nil, err
		}
		list := func() (*packp.AdvRefs, error) {
			return driver.List(ctx, r.env, referencesOf(r.name), r.session.AdvertisedReferencesContext)
		}
		offered, err := list()
		for failed := 1; isGarbled(err) && r.env.Retry.Again(ctx, failed); failed++ {
			offered, err = list()
		}
		if l.origin != "" && isRefusal(err) {
			r.notes = append(r.notes, l.origin+" was refused")
		}
		return offered, err
	}
	// A job's token is often good for its own repository alone, and a forge
	// refuses it even for a public one.
	if job, ok := jobLogin(r.address, r.env.Getenv); ok && configured == (login{}) {
		if offered, err := try(job); !isRefusal(err) {
			return offered, err
		}
	}
	offered, err := try(configured)
	if configured.password != "" || !errors.Is(err, gittransport.ErrAuthenticationRequired) {
		return offered, err
	}
	switch stored, helperErr := helperLogin(ctx, *r.address, configured.username, r.env.Retry.StallLimit()); {
	case helperErr != nil:
		r.notes = append(r.notes, helperErr.Error())
	case stored != login{}:
		return try(stored)
	}
	return nil, err
}

func isRefusal(err error) bool {
	return errors.Is(err, gittransport.ErrAuthenticationRequired) || errors.Is(err, gittransport.ErrAuthorizationFailed) ||
		errors.Is(err, gittransport.ErrRepositoryNotFound)
}

// isGarbled reports whether an answer arrived but could not be read. The transport
// has returned by then and cannot retry, so the caller does. A refusal by the
// server, or a request that the transport gave up on, is final.
func isGarbled(err error) bool {
	if wrapper, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = wrapper.Err
	}
	_, described := errors.AsType[*report.Error](err)
	_, status := errors.AsType[*githttp.Err](err)
	_, refused := errors.AsType[*pktline.ErrorLine](err)
	return err != nil && !described && !status && !refused && !isRefusal(err) && !transport.IsUnanswered(err) &&
		!errors.Is(err, gittransport.ErrEmptyRemoteRepository) && !isSHA256(err)
}

// startHTTP prepares the session. Credentials go in as go-git's AuthMethod,
// which it withholds once a redirect leaves their scheme, host and port, and
// never in the URL, which errors repeat.
func (r *remote) startHTTP(rt http.RoundTripper, l login) error {
	var auth gittransport.AuthMethod
	r.secret = cmp.Or(l.password, l.username)
	if r.secret != "" { // a name alone is a token
		auth = &githttp.BasicAuth{Username: cmp.Or(l.username, defaultUsername), Password: l.password}
	}
	bare := *r.address
	bare.User = nil
	endpoint, err := gittransport.NewEndpoint(strings.TrimRight(bare.String(), "/"))
	if err != nil {
		return report.Errorf(report.RuleSource, r.spec.Of("git"), "%s is not a Git address: %w", r.name, err)
	}
	r.session, err = githttp.NewClient(&http.Client{Transport: rt}).NewUploadPackSession(endpoint, auth)
	return err
}

// failure describes an error of the session. go-git appends the response's body
// to a refusal, where it may be a page of HTML or echo the request.
func (r *remote) failure(err error) error {
	if described, ok := errors.AsType[*report.Error](err); ok {
		return described
	}
	if wrapper, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = wrapper.Err
	}
	access := "check that the credentials are valid and may read this repository"
	if r.secret == "" {
		access = "if the repository is private, set auth.passwordEnv to a variable that holds a token"
	} else if strings.EqualFold(r.address.Hostname(), "bitbucket.org") {
		access = bitbucketNames + access
	}
	var notes string
	if len(r.notes) > 0 {
		notes = ": " + strings.Join(r.notes, "; ")
	}
	if response, ok := errors.AsType[*githttp.Err](err); ok {
		return report.Remotef("%s answered with HTTP %d", r.name, response.StatusCode())
	}
	switch {
	case isSHA256(err):
		return report.Errorf(report.RuleSource, report.Place{}, "%s names its objects by sha256, which is not supported", r.name).
			Fix("clone it with git, and use path to read its checkout")
	case errors.Is(err, gittransport.ErrAuthenticationRequired):
		return report.Remotef("%s denied access (HTTP 401)%s", r.name, notes).Fix("%s", access)
	case errors.Is(err, gittransport.ErrAuthorizationFailed):
		return report.Remotef("%s denied access (HTTP 403)%s", r.name, notes).Fix("%s", access)
	case errors.Is(err, gittransport.ErrRepositoryNotFound):
		// Forges answer so for a private repository as well.
		return report.Remotef("%s was not found (HTTP 404)%s", r.name, notes).Fix("check the address; %s", access)
	case strings.Contains(err.Error(), pktline.ErrInvalidPktLen.Error()): // go-git does not always wrap it
		return report.Remotef("%s did not answer in Git's protocol: the answer is a web page, or is cut short", r.name).
			Fix("use the address that git clone takes, not that of a web page; if it is right, check the server and any proxy before it")
	case endsEarly(err):
		err = io.ErrUnexpectedEOF
	}
	if r.secret != "" && strings.Contains(err.Error(), r.secret) {
		err = errors.New(strings.ReplaceAll(err.Error(), r.secret, "***"))
	}
	return driver.Failed("fetching "+r.name, err)
}
