package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	// maxRenewals allows for a new token that expires before its first use.
	maxRenewals = 2
	// maxPrealloc bounds the memory that a size alone, without the bytes, can claim.
	maxPrealloc = 256 << 20
)

type request struct {
	method string
	url    *url.URL
	repo   string
	need   access
	// action completes "cannot …" in errors.
	action      string
	accept      string
	contentType string
	body        []byte
}

// try sends r under the current login, renewing a bearer token that has
// expired. Any status but 2xx is an error that hasStatus can read.
func (s *session) try(ctx context.Context, r request) (*http.Response, error) {
	header, err := s.authorize(ctx, r.repo, r.need, rejection{})
	if err != nil {
		return nil, err
	}
	for renewals := 0; ; renewals++ {
		resp, err := s.send(ctx, r, header)
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		if resp.StatusCode/100 == 2 {
			return resp, nil
		}
		answer := readAnswer(resp)
		transport.Drain(resp)
		if resp.StatusCode != http.StatusUnauthorized || !s.isOwn(resp.Request.URL) || renewals == maxRenewals {
			return nil, s.refusal(r.action, answer)
		}
		last := rejection{header: header, scope: s.noteChallenge(ctx, resp.Header)}
		if header, err = s.authorize(ctx, r.repo, r.need, last); err != nil {
			return nil, err
		}
		if header == last.header {
			return nil, s.refusal(r.action, answer)
		}
	}
}

// send follows redirects, and shows authorization to the registry alone.
func (s *session) send(ctx context.Context, r request, authorization string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.accept != "" {
		req.Header.Set("Accept", r.accept)
	}
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	sign := func(req *http.Request) {
		req.Header.Del("Authorization")
		if authorization != "" && s.isOwn(req.URL) {
			req.Header.Set("Authorization", authorization)
		}
	}
	sign(req)
	client := http.Client{Transport: s, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= transport.MaxRedirects {
			return errors.New("too many redirects")
		}
		if next.Method != r.method {
			// net/http turns a redirected write into a GET, whose 200 would pass for success.
			return errors.New("a write was redirected to " + transport.Redact(next.URL.String()))
		}
		next.Header.Del("Referer") // it may hold the state of an upload
		sign(next)
		return nil
	}}
	return client.Do(req)
}

// call is do for a request whose answer has no body of interest.
func (s *session) call(ctx context.Context, r request) (*reply, error) {
	for failed := 1; ; failed++ {
		resp, err := s.do(ctx, r) //nolint:bodyclose // Drain closes it
		if err != nil {
			return nil, err
		}
		transport.Drain(resp)
		if !isStandIn(r, resp) {
			return &reply{header: resp.Header, url: resp.Request.URL}, nil
		}
		if !s.client.opts.Retry.Again(ctx, failed) {
			return nil, s.spoilt(ctx, r, transport.ErrWebPage)
		}
	}
}

// isStandIn recognises a page that a proxy gave in place of the answer to a write,
// which would pass for success. Some registries call their own empty answers HTML,
// but those have the status 201 or 202, or a registry's headers.
func isStandIn(r request, resp *http.Response) bool {
	return r.method != http.MethodHead && resp.StatusCode == http.StatusOK && isForeign(resp.Header)
}

func isForeign(header http.Header) bool {
	return transport.SaysHTML(header) && header.Get(digestHeader) == "" && header.Get("Location") == ""
}

// reply is a successful response, read to its end.
type reply struct {
	header http.Header
	// url is the address that answered, after redirects.
	url  *url.URL
	body []byte
}

// fetch downloads at most limit bytes, and starts over when the body breaks
// off or verify refuses it.
func (s *session) fetch(ctx context.Context, r request, limit int64, verify func(*reply) error) (*reply, error) {
	for failed := 1; ; failed++ {
		resp, err := s.do(ctx, r)
		if err != nil {
			return nil, err
		}
		body := bytes.NewBuffer(make([]byte, 0, max(0, min(resp.ContentLength, limit, maxPrealloc))+bytes.MinRead))
		n, err := body.ReadFrom(io.LimitReader(resp.Body, limit+1))
		_ = resp.Body.Close()
		isPage := transport.IsWebPage(resp.Header, body.Bytes())
		if n > limit && !isPage {
			return nil, report.Remotef("cannot %s: registry %s sent more than %d bytes", r.action, s.host, limit)
		}
		got := &reply{header: resp.Header, url: resp.Request.URL, body: body.Bytes()}
		if err == nil {
			err = verify(got)
		}
		if err == nil {
			return got, nil
		}
		if isPage {
			err = fmt.Errorf("%w: %w", transport.ErrWebPage, err)
		} else if transport.EndsUnmarked(resp) {
			err = fmt.Errorf("%w: %w", transport.ErrCutShort, err)
		}
		if !s.client.opts.Retry.Again(ctx, failed) {
			return nil, s.spoilt(ctx, r, err)
		}
	}
}

// spoilt explains an answer that no attempt got whole.
func (s *session) spoilt(ctx context.Context, r request, err error) error {
	if ctx.Err() != nil {
		return s.explain(ctx, err)
	}
	side := "from"
	if r.need == write {
		side = "at"
	}
	return report.Remotef("cannot %s %s registry %s: %w", r.action, side, s.host, transport.Scrub(transport.Plain(err))).
		Fix("run the command again; if it persists, check the registry and any proxy before it")
}
