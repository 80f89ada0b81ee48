package ci

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// maxAnswer is above a full page of the longest comments.
const maxAnswer = 128 << 20

// api calls a platform's JSON API.
type api struct {
	name string
	// access is the remedy for a denied request.
	access string
	header http.Header
	client *http.Client
	retry  transport.Retry
}

func (f Forge) api(name, access, caFile string, header http.Header) (*api, error) {
	rt, err := transport.New(transport.Options{CAFile: caFile, Retry: f.Retry})
	header.Set("User-Agent", f.UserAgent)
	header.Set("Content-Type", "application/json")
	// A redirect would take GitLab's token header to any host.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &api{name: name, access: access, header: header, client: &http.Client{Transport: rt, CheckRedirect: stay}, retry: f.Retry}, err
}

// statusError is an answer other than success. Its body is left out, since it may quote the request.
type statusError int

func (s statusError) Error() string { return strconv.Itoa(int(s)) + " " + http.StatusText(int(s)) }

// isRefusal reports whether err is an answer that repeating the request would not change.
func isRefusal(err error) bool {
	status, ok := errors.AsType[statusError](err)
	return ok && status < http.StatusInternalServerError && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
}

// call sends in and decodes the answer into out. Either may be nil. A POST
// whose answer is not wanted creates something, and so is sent only once.
func (a *api) call(ctx context.Context, method, address string, in, out any) (http.Header, error) {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, unavailable("the address of %s's API is not a URL", a.name)
	}
	req.Header = a.header.Clone()
	if method == http.MethodPost && out == nil {
		req.GetBody = nil
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return nil, report.Remotef("cannot reach %s: %w", a.name, transport.Scrub(err))
	}
	defer resp.Body.Close()
	if status := resp.StatusCode; status >= http.StatusMultipleChoices {
		failure := report.Remotef("%s answered %w to %s %s", a.name, statusError(status), method, transport.Redact(address))
		if status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound {
			failure = failure.Fix("%s", a.access)
		}
		return nil, failure
	}
	if out != nil {
		if err := json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(out); err != nil {
			return nil, report.Remotef("cannot read %s's answer to %s %s: %w", a.name, method, transport.Redact(address), err)
		}
	}
	return resp.Header, nil
}
