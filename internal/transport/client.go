package transport

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// MaxRedirects is how many redirects one request may follow.
const MaxRedirects = 10

// CheckRedirect is the redirect policy of a download. It never leaves HTTPS, and
// keeps credentials to their scheme, host and port: net/http would pass them on
// to subdomains and other ports, and the query on in Referer.
func CheckRedirect(next *http.Request, via []*http.Request) error {
	first, last := via[0].URL, via[len(via)-1].URL
	switch {
	case len(via) >= MaxRedirects:
		return errors.New("too many redirects")
	case last.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("the server redirects from HTTPS to plain HTTP")
	case next.URL.Scheme != first.Scheme || next.URL.Host != first.Host:
		next.Header.Del("Authorization")
	}
	next.Header.Del("Referer")
	return nil
}

// Func is a function that serves as a transport.
type Func func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (f Func) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// Bound ends the requests of next with ctx, for a library that passes none on.
func Bound(ctx context.Context, next http.RoundTripper) http.RoundTripper {
	return Func(func(req *http.Request) (*http.Response, error) { return next.RoundTrip(req.WithContext(ctx)) })
}

// Drain reads a short body to its end and closes it, which frees the connection for reuse.
func Drain(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 16<<10)
	_ = resp.Body.Close()
}
