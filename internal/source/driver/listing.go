package driver

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

// maxRefusal is how much is kept of an answer that is no success. Clients read those whole.
const maxRefusal = 1 << 20

type listingKey struct{}

// listing bounds the answers to the requests whose context holds it.
type listing struct {
	limits  limit.Limits
	subject string
	refuse  context.CancelCauseFunc
}

// List runs request, whose client holds an answer in memory whole, and refuses an
// answer that is past UnpackedSize. The client must use a Transport. The refusal
// travels in the context, because clients reword the errors of a body.
func List[T any](ctx context.Context, env Env, subject string, request func(context.Context) (T, error)) (T, error) {
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	// A listing is no part of the source's size.
	limits := env.Limits.With(limit.SourceSize, env.Limits.Max(limit.UnpackedSize))
	result, err := request(context.WithValue(ctx, listingKey{}, listing{limits, subject, refuse}))
	if cause := context.Cause(ctx); report.IsLimit(cause) {
		err = cause
	}
	return result, err
}

// bounded limits the answers that are not downloads.
type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(resp.Body, maxRefusal), resp.Body}
	} else if l, ok := req.Context().Value(listingKey{}).(listing); ok {
		resp.Body = &listingBody{ReadCloser: resp.Body, listing: l}
	}
	return resp, nil
}

// listingBody gives nothing until the answer has ended, so an endless one is never decoded.
type listingBody struct {
	io.ReadCloser
	listing
	whole *bytes.Reader
	err   error
}

func (b *listingBody) Read(p []byte) (int, error) {
	if b.whole == nil {
		var data []byte
		if data, b.err = b.limits.ReadAll(b.ReadCloser, b.subject); report.IsLimit(b.err) {
			b.refuse(b.err)
		}
		b.whole = bytes.NewReader(data)
	}
	if b.err != nil {
		return 0, b.err
	}
	return b.whole.Read(p)
}
