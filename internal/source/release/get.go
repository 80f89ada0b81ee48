package release

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

var (
	errNotFound = errors.New("not found")
	errDenied   = errors.New("access denied")
	errBrokeOff = errors.New("the download broke off")
)

// get returns a file below the base URL, or errNotFound. If stop is set and
// accepts the target of a redirect, get returns nothing instead of going there.
func (m *mirror) get(ctx context.Context, name string, stop func(*url.URL) bool) ([]byte, error) {
	for failed := 1; ; failed++ {
		body, err := m.getOnce(ctx, name, stop)
		if _, final := errors.AsType[*report.Error](err); final || err == nil || errors.Is(err, errNotFound) {
			return body, err
		}
		spoilt := errors.Is(err, errBrokeOff) || errors.Is(err, transport.ErrWebPage) || errors.Is(err, transport.ErrCutShort)
		if !spoilt || !m.retry.Again(ctx, failed) {
			return nil, report.Remotef("cannot download %s: %w", m.show(name), transport.Scrub(err)).
				Fix("try again, name a mirror with --base-url, or give local files with --manifests")
		}
	}
}

func (m *mirror) getOnce(ctx context.Context, name string, stop func(*url.URL) bool) ([]byte, error) {
	stopped := false
	client := &http.Client{Transport: m.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		err := transport.CheckRedirect(next, via)
		stopped = err == nil && stop != nil && stop(next.URL)
		if stopped {
			return http.ErrUseLastResponse
		}
		return err
	}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.base.JoinPath(name).String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	// Otherwise a server that labels the tarball as gzip-encoded has it unzipped.
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := client.Do(req)
	if err != nil {
		return nil, transport.Cause(err)
	}
	defer func() { _ = resp.Body.Close() }()

	switch code := resp.StatusCode; {
	case stopped:
		return nil, nil
	case code == http.StatusNotFound || code == http.StatusGone:
		return nil, errNotFound
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, fmt.Errorf("%w (HTTP %d)", errDenied, code)
	case code != http.StatusOK:
		return nil, fmt.Errorf("HTTP %d %s", code, http.StatusText(code))
	}
	body, err := m.limits.ReadAll(resp.Body, m.show(name))
	if _, final := errors.AsType[*report.Error](err); final {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", errBrokeOff, err)
	}
	return body, doubt(name, resp, body)
}

// doubt tells a spoilt answer from a wrong file, which is for the caller to refuse.
func doubt(name string, resp *http.Response, body []byte) error {
	isTarball, isChecksums := path.Base(name) == tarballName, checksumsNameRE.MatchString(name)
	switch {
	case !isTarball && !isChecksums:
	case transport.IsWebPage(resp.Header, body):
		return transport.ErrWebPage
	case resp.ContentLength >= 0:
	case isTarball && (len(body) == 0 || transport.IsCutArchive(body)),
		isChecksums && transport.EndsUnmarked(resp) && listedSum(body) == "":
		return transport.ErrCutShort
	}
	return nil
}
