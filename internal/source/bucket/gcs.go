package bucket

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// gcsService uses Google's plain JSON client. The one behind package blob takes
// any JSON for a listing, and retries on top of the transport.
type gcsService struct {
	access
	api *storage.Service
}

func (s *gcsService) endpoint() string { return s.api.BasePath }

func (s *gcsService) page(ctx context.Context, token string) (page, error) {
	what := "listing " + s.url(s.prefix)
	call := s.api.Objects.List(s.bucket).Prefix(s.prefix).Context(ctx)
	if token != "" {
		call.PageToken(token)
	}
	listed, err := call.Do()
	switch {
	case err != nil:
		return page{}, s.failure(what, err)
	case listed == nil || listed.Kind != "storage#objects":
		return page{}, driver.Failed(what, errNoListing)
	}
	p := page{next: listed.NextPageToken}
	for _, item := range listed.Items {
		if item == nil || item.Size > math.MaxInt64 {
			return page{}, driver.Failed(what, errNoListing)
		}
		if item.Generation == 0 {
			return page{}, driver.Failed(what, fmt.Errorf("the server gives no generation for %q, so a change would go unnoticed", item.Name))
		}
		p.objects = append(p.objects, driver.Object{
			Key: item.Name, ETag: unquote(item.Etag), Size: int64(item.Size), Version: strconv.FormatInt(item.Generation, 10),
		})
	}
	return p, nil
}

// get goes by the generation alone: a download's ETag is not the listing's.
func (s *gcsService) get(ctx context.Context, object driver.Object) (content, error) {
	call := s.api.Objects.Get(s.bucket, object.Key).Context(ctx)
	if object.Version != "" {
		generation, err := strconv.ParseInt(object.Version, 10, 64)
		if err != nil {
			return content{}, errChanged
		}
		call.Generation(generation)
	}
	response, err := call.Download() //nolint:bodyclose // the caller closes it
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok && isGone(refusal.Code) {
		return content{}, errChanged
	} else if err != nil {
		return content{}, s.failure("downloading "+s.url(object.Key), err)
	}
	return content{
		body:    response.Body,
		version: response.Header.Get("X-Goog-Generation"),
		gzipped: response.Header.Get("Content-Encoding") == "gzip",
	}, nil
}

func (s *gcsService) failure(what string, err error) error {
	refusal, refused := errors.AsType[*googleapi.Error](err)
	if !refused {
		return driver.Failed(what, err)
	}
	var reason string
	if len(refusal.Errors) > 0 {
		reason = refusal.Errors[0].Reason
	}
	return s.refused(what, refusal.Code, reason)
}

// acceptGzip makes an object that is stored with Content-Encoding: gzip arrive
// as it is stored, with its checksum. Unpacked by the server it has none, and
// no known length. Google's client leaves this header to the transport.
type acceptGzip struct{ next http.RoundTripper }

func (a acceptGzip) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Query().Get("alt") == "media" {
		r = r.Clone(r.Context())
		r.Header.Set("Accept-Encoding", "gzip")
	}
	return a.next.RoundTrip(r)
}
