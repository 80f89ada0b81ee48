package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// maxPrealloc bounds the memory that a size alone, without the bytes, can claim.
const maxPrealloc = 256 << 20

// operation is one call of a Client. It is the transport of that call's
// requests, so that it can vet each answer before the library reads it.
type operation struct {
	repo ociref.Repository
	need access
	// action completes "cannot …" in errors.
	action string
	// limit is the most bytes that a GET may bring.
	limit int64

	// The other fields are set by run.
	*session
	name name.Repository
	// options send a call of the library through this operation.
	options []remote.Option
	// reply is the last answer with a status of 2xx, or nil. Only that of a GET has a body.
	reply *http.Response
	body  []byte
}

// run calls attempt, again if an answer was damaged, and words its error for users.
func (c *Client) run(ctx context.Context, op *operation, attempt func() error) (err error) {
	if op.session, err = c.session(ctx, op.repo.Host); err != nil {
		return err
	}
	op.name = op.registry.Repo(op.repo.Path)
	// This gives a ggcr.Wrapper, to which the library adds no ping, login or retry. Its calls
	// then have nothing to reuse: the session holds the connections and the tokens.
	wrapper, err := ggcr.FromToken(op.registry, authn.Anonymous, op, &ggcr.Challenge{}, nil)
	if err != nil {
		return err
	}
	op.options = []remote.Option{remote.WithContext(ctx), remote.WithTransport(wrapper), remote.WithRetryBackoff(remote.Backoff{Steps: 1})}
	for failed := 1; ; failed++ {
		err := op.withLogin(ctx, func() error {
			op.reply, op.body = nil, nil
			return attempt()
		})
		if err == nil {
			return nil
		}
		if !isDamage(err) || !c.opts.Retry.Again(ctx, failed) {
			return op.failure(ctx, err)
		}
	}
}

// send makes a request that the library has no call for.
func (op *operation) send(ctx context.Context, method string, to *url.URL, header http.Header, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(req.Header, header)
	resp, err := op.RoundTrip(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// RoundTrip follows redirects and reads the answer whole. A status other than 2xx
// is an error, except for a HEAD, whose 404 the library needs to see.
func (op *operation) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet && op.need == write {
		return nil, errListsReferrer
	}
	client := http.Client{Transport: transport.Func(op.sendAuthorized), CheckRedirect: checkRedirect}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { resp.Body = io.NopCloser(bytes.NewReader(op.body)) }()
	defer transport.Drain(resp)
	if resp.StatusCode/100 != 2 && req.Method == http.MethodHead {
		return resp, nil
	}
	if resp.StatusCode/100 != 2 {
		return nil, readAnswer(resp)
	}
	op.reply = resp
	if req.Method == http.MethodGet {
		err = op.readBody(resp)
	} else if isProxyPage(resp) {
		err = transport.ErrWebPage
	}
	if err != nil {
		return nil, err
	}
	return resp, nil
}

// sendAuthorized sends one request of a chain of redirects. After the registry
// has demanded a token that the library could not supply, it logs in anew, once.
func (op *operation) sendAuthorized(req *http.Request) (*http.Response, error) {
	var rejected http.RoundTripper
	for {
		auth, err := op.authorize(req.Context(), op, rejected)
		if err != nil {
			return nil, loginError{err}
		}
		signed := req.Clone(req.Context()) // the library writes to it
		if op.isOwn(req.URL) {
			signed.URL.Host = op.registry.RegistryStr()
		}
		resp, err := auth.RoundTrip(signed)
		if err != nil {
			return nil, loginError{err}
		}
		if rejected != nil || !op.noteChallenge(resp) {
			return resp, nil
		}
		transport.Drain(resp)
		rejected = auth
	}
}

var resourceRE = regexp.MustCompile(`^/v2/.+/(manifests|blobs|blobs/uploads|tags|referrers)/[^/]*$`)

// requestKind tells apart the requests that registries limit apart. ECR, for one, takes 10 manifests
// a second, 100 uploads, and far more reads.
func requestKind(req *http.Request) string {
	if route := resourceRE.FindStringSubmatch(req.URL.Path); route != nil {
		return req.Method + " " + route[1]
	}
	return req.Method
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // it may hold the state of an upload
	switch {
	case len(via) >= transport.MaxRedirects:
		return sendError{via[0].URL, errors.New("too many redirects")}
	case next.Method != via[0].Method:
		// net/http turns a redirected write into a GET, whose 200 would pass for success.
		return sendError{via[0].URL, errors.New("a write was redirected to " + transport.Redact(next.URL.String()))}
	}
	return nil
}

func (op *operation) readBody(resp *http.Response) error {
	body := bytes.NewBuffer(make([]byte, 0, max(0, min(resp.ContentLength, op.limit, maxPrealloc))+bytes.MinRead))
	n, err := body.ReadFrom(io.LimitReader(resp.Body, op.limit+1))
	op.body = body.Bytes()
	if n > op.limit && !transport.IsWebPage(resp.Header, op.body) {
		return report.Remotef("cannot %s: registry %s sent more than %d bytes", op.action, op.host, op.limit)
	}
	return err
}

// isProxyPage recognises a page that a proxy gave in place of the answer to a write or
// a HEAD, which would pass for success. Some registries call their own empty answers
// HTML, but those have the status 201 or 202, or a registry's headers.
func isProxyPage(resp *http.Response) bool {
	hasOwnHeaders := resp.Header.Get(digestHeader) != "" || resp.Header.Get("Location") != ""
	return resp.StatusCode == http.StatusOK && transport.SaysHTML(resp.Header) && !hasOwnHeaders
}
