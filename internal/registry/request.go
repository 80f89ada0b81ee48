package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	maxRedirects = 10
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
		drain(resp)
		if resp.StatusCode != http.StatusUnauthorized || !s.isOwn(resp.Request.URL) || renewals == maxRenewals {
			return nil, s.refusal(r.action, answer)
		}
		last := rejection{header: header, scope: s.noteChallenge(ctx, resp)}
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
		if len(via) >= maxRedirects {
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
	resp, err := s.do(ctx, r)
	if err != nil {
		return nil, err
	}
	drain(resp)
	return &reply{header: resp.Header, url: resp.Request.URL}, nil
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
		if n > limit {
			return nil, diag.Remotef("cannot %s: registry %s sent more than %d bytes", r.action, s.host, limit)
		}
		got := &reply{header: resp.Header, url: resp.Request.URL, body: body.Bytes()}
		if err == nil {
			err = verify(got)
		}
		if err == nil {
			return got, nil
		}
		if s.client.opts.Retry.Again(ctx, failed) {
			continue
		}
		if ctx.Err() != nil {
			return nil, s.explain(ctx, err)
		}
		return nil, diag.Remotef("cannot %s from registry %s: %w", r.action, s.host, transport.Scrub(err)).
			Fix("run the command again; if it persists, check the registry and any proxy before it")
	}
}

// drain reads a short body to its end, which frees the connection for reuse.
func drain(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 16<<10)
	_ = resp.Body.Close()
}
