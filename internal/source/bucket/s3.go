package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"

	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// s3Service reaches through package blob for ETags, which it does not expose,
// and for keys, which it escapes in a way of its own.
type s3Service struct {
	location
	blobs     *blob.Bucket
	region    string
	anonymous bool
}

func (s *s3Service) list(ctx context.Context, prefix string) ([]driver.Object, error) {
	var objects []driver.Object
	for iter := s.blobs.List(&blob.ListOptions{Prefix: prefix}); ; {
		listed, err := iter.Next(ctx)
		// Only the bare value ends the list: a dropped connection wraps it.
		if err == io.EOF { //nolint:errorlint // see above
			return objects, nil
		} else if err != nil {
			return nil, s.failure("listing", prefix, err)
		}
		var raw types.Object
		if !listed.As(&raw) {
			return nil, diag.Remotef("listing %s: the server sent the folder %q in place of its objects", s.url(prefix), listed.Key)
		}
		object := driver.Object{Key: aws.ToString(raw.Key), ETag: unquote(raw.ETag), Size: listed.Size}
		if object.ETag == "" && object.Size > 0 && !strings.HasSuffix(object.Key, "/") {
			return nil, diag.Remotef("listing %s: the server gives no ETag for %q, so a change would go unnoticed", s.url(prefix), object.Key)
		}
		objects = append(objects, object)
	}
}

func (s *s3Service) get(ctx context.Context, object driver.Object) (io.ReadCloser, error) {
	body, err := s.blobs.NewReader(ctx, object.Key, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		var in *s3.GetObjectInput
		if !as(&in) {
			return errors.New("the request cannot be made conditional")
		}
		in.Key = &object.Key
		if object.ETag != "" {
			in.IfMatch = aws.String(`"` + object.ETag + `"`)
		}
		return nil
	}})
	if err != nil {
		if r := responseOf(err); r != nil && (r.StatusCode == http.StatusPreconditionFailed || r.StatusCode == http.StatusNotFound) {
			return nil, errChanged
		}
		return nil, s.failure("downloading", object.Key, err)
	}
	// Not every server honours If-Match.
	var out s3.GetObjectOutput
	if body.As(&out) && out.ETag != nil && object.ETag != "" && unquote(out.ETag) != object.ETag {
		_ = body.Close()
		return nil, errChanged
	}
	return body, nil
}

func (s *s3Service) close() error { return s.blobs.Close() }

// failure gives a refusal's status and code but not its message, in which
// servers quote the access key or the session token.
func (s *s3Service) failure(doing, key string, err error) error {
	what := doing + " " + s.url(key)
	refusal, refused := errors.AsType[smithy.APIError](err)
	response := responseOf(err)
	if !refused || response == nil {
		if send, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
			err = send.Err
		} else if op, ok := errors.AsType[*smithy.OperationError](err); ok {
			err = op.Err
		}
		return driver.Failed(what, err)
	}
	failure := diag.Remotef("%s: the server answered with HTTP %d (%s)", what, response.StatusCode, refusal.ErrorCode())
	denied := response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusUnauthorized
	switch region := response.Header.Get("X-Amz-Bucket-Region"); {
	case region != "" && region != s.region:
		return failure.Fix("set region to %s", region)
	case denied && s.anonymous:
		return failure.Fix("no usable AWS credentials were found; log in, or set auth.accessKeyEnv and auth.secretKeyEnv")
	case denied:
		return failure.Fix("check that the credentials are valid and may list and get below %s", s.url(s.prefix))
	case response.StatusCode == http.StatusNotFound:
		return failure.Fix("check the bucket's name and the endpoint")
	}
	return failure
}

func responseOf(err error) *smithyhttp.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil && failed.Response.Response != nil {
		return failed.Response
	}
	return nil
}

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// checkListings refuses answers that the libraries would take for the end of a
// listing: a page that is not a listing at all, as a web console or a proxy
// sends with status 200, and one that is cut short with no way to go on.
func checkListings(stack *middleware.Stack) error {
	check := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		request, isListing := in.Parameters.(*s3.ListObjectsV2Input)
		if page, ok := out.Result.(*s3.ListObjectsV2Output); ok && isListing && err == nil {
			err = checkPage(request, page)
		}
		return out, metadata, err
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("CheckListings", check), middleware.After)
}

func checkPage(request *s3.ListObjectsV2Input, page *s3.ListObjectsV2Output) error {
	switch next := aws.ToString(page.NextContinuationToken); {
	case page.Name == nil && page.IsTruncated == nil:
		return errors.New("the answer is not an S3 listing; the endpoint may be a web console or a proxy")
	case next == "" && aws.ToBool(page.IsTruncated), next != "" && next == aws.ToString(request.ContinuationToken):
		return fmt.Errorf("the server stopped after a page of %d objects and gave no way to the next", len(page.Contents))
	}
	for i := range page.Contents {
		// Package blob would panic on an object that has no time.
		if page.Contents[i].LastModified == nil {
			page.Contents[i].LastModified = &time.Time{}
		}
	}
	return nil
}
