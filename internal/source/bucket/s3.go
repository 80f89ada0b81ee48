package bucket

import (
	"context"
	"errors"
	"io"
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
	access
	blobs          *blob.Bucket
	server, region string
}

func (s *s3Service) endpoint() string { return s.server }

func (s *s3Service) list(ctx context.Context) ([]driver.Object, error) {
	var objects []driver.Object
	for iter := s.blobs.List(&blob.ListOptions{Prefix: s.prefix}); ; {
		listed, err := iter.Next(ctx)
		// Only the bare value ends the list: a dropped connection wraps it.
		if err == io.EOF { //nolint:errorlint // see above
			return objects, nil
		} else if err != nil {
			return nil, s.failure("listing "+s.url(s.prefix), err)
		}
		var raw types.Object
		if !listed.As(&raw) {
			return nil, diag.Remotef("listing %s: the server sent the folder %q in place of its objects", s.url(s.prefix), listed.Key)
		}
		objects = append(objects, driver.Object{Key: aws.ToString(raw.Key), ETag: unquote(aws.ToString(raw.ETag)), Size: listed.Size})
	}
}

func (s *s3Service) get(ctx context.Context, object driver.Object) (content, error) {
	body, err := s.blobs.NewReader(ctx, object.Key, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		var in *s3.GetObjectInput
		if !as(&in) {
			return errors.New("the request cannot be made conditional")
		}
		in.Key = &object.Key
		if object.ETag != "" {
			in.IfMatch = aws.String(`"` + object.ETag + `"`)
		}
		if object.Version != "" {
			in.VersionId = &object.Version
		}
		return nil
	}})
	if err != nil {
		if r := responseOf(err); r != nil && isGone(r.StatusCode) {
			return content{}, errChanged
		}
		return content{}, s.failure("downloading "+s.url(object.Key), err)
	}
	var out s3.GetObjectOutput
	body.As(&out)
	c := content{body: body, etag: unquote(aws.ToString(out.ETag))}
	// "null" stands for an object written while versioning was off.
	if version := aws.ToString(out.VersionId); version != "null" {
		c.version = version
	}
	return c, nil
}

func (s *s3Service) failure(what string, err error) error {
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
	failure := s.refused(what, response.StatusCode, refusal.ErrorCode())
	if region := response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != s.region {
		return failure.Fix("set region to %s", region)
	}
	return failure
}

func responseOf(err error) *smithyhttp.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil && failed.Response.Response != nil {
		return failed.Response
	}
	return nil
}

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
		return errNoListing
	case next == "" && aws.ToBool(page.IsTruncated), next != "" && next == aws.ToString(request.ContinuationToken):
		return errNoNextPage
	}
	for i := range page.Contents {
		// Package blob would panic on an object that has no time.
		if page.Contents[i].LastModified == nil {
			page.Contents[i].LastModified = &time.Time{}
		}
	}
	return nil
}
