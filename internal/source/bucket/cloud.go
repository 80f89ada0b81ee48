package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// cloud is what differs between clouds: one bucket under one login. Its errors
// are ready for users.
type cloud interface {
	// endpoint tells this server from others that have a bucket of the same
	// name. It holds no credentials.
	endpoint() string
	// page returns the page that token leads to, or the first for "".
	page(ctx context.Context, token string) (page, error)
	// get asks for the object with that key and, where they are set, that
	// version and ETag. It gives errChanged when the server has none, and is
	// safe for concurrent use.
	get(ctx context.Context, object driver.Object) (content, error)
}

// page is a part of a listing. next is "" on the last.
type page struct {
	objects []driver.Object
	next    string
}

// content is the answer to a get.
type content struct {
	body io.ReadCloser
	// etag and version are "" where the answer has none to compare with a listing's.
	etag, version string
	// gzipped says that the object's bytes are those of body once it is unpacked.
	gzipped bool
}

var (
	errChanged    = errors.New("object changed")
	errNoListing  = errors.New("the answer is not a bucket's listing; the endpoint may be a web console or a proxy")
	errNoNextPage = errors.New("the server stopped after a page and gave no way to the next")
	// errNoRenewal stands in for the SDKs' errors, which can quote a credential helper's output.
	errNoRenewal = errors.New("the credentials have expired, and could not be renewed")
)

// isGone reports whether a get's status says that there is no such object. S3
// answers 405 for a version that marks a deletion.
func isGone(status int) bool {
	return status == http.StatusNotFound || status == http.StatusPreconditionFailed || status == http.StatusMethodNotAllowed
}

func unquote(etag string) string { return strings.Trim(etag, `"`) }

// access is what a cloud needs to explain a refusal.
type access struct {
	location
	// login says how to get credentials. It is "" when requests carry some.
	login string
}

// refusal is a server's verdict on a request.
type refusal struct {
	status int
	code   string
}

func (r refusal) Error() string {
	return fmt.Sprintf("the server answered with HTTP %d (%s)", r.status, r.code)
}

func (r refusal) isExpiry() bool {
	return r.status == http.StatusUnauthorized || r.code == "ExpiredToken" || r.code == "TokenRefreshRequired"
}

// refused gives a refusal's status and code but not its message, in which
// servers quote keys, tokens and signatures.
func (a access) refused(what string, status int, code string) *report.Error {
	if code == "" {
		code = http.StatusText(status)
	}
	verdict := refusal{status, code}
	err := report.Remotef("%s: %w", what, verdict)
	denied := status == http.StatusForbidden || status == http.StatusUnauthorized
	switch {
	// Azure refuses an anonymous client with 409, or hides the container from it.
	case a.login != "" && (denied || status == http.StatusConflict):
		return err.Fix("%s", a.login)
	case a.login != "" && status == http.StatusNotFound:
		return err.Fix("check the bucket's name and the endpoint; if they are right: %s", a.login)
	case verdict.isExpiry() && !denied:
		return err.Fix("the credentials have expired: get new ones that outlast the run")
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return err.Fix("run the command again when the server has recovered")
	case denied:
		return err.Fix("check that the credentials are valid and may list and get below %s", a.url(a.prefix))
	case status == http.StatusNotFound:
		return err.Fix("check the bucket's name and the endpoint")
	}
	return err
}
