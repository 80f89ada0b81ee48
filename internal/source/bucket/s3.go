package bucket

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// s3Service is a bucket of S3, or of a server that speaks its API.
type s3Service struct {
	access
	client         *s3.Client
	server, region string
}

func (s *s3Service) endpoint() string { return s.server }

func (s *s3Service) page(ctx context.Context, token string) (page, error) {
	what := "listing " + s.url(s.prefix)
	request := &s3.ListObjectsV2Input{Bucket: &s.bucket}
	if s.prefix != "" {
		request.Prefix = &s.prefix
	}
	if token != "" {
		request.ContinuationToken = &token
	}
	listed, err := s.listObjects(ctx, request)
	switch {
	case err != nil:
		return page{}, s.failure(what, err)
	case listed.Name == nil && listed.IsTruncated == nil: // the SDK takes any XML or none for a listing
		return page{}, driver.Failed(what, errNoListing)
	case aws.ToBool(listed.IsTruncated) && aws.ToString(listed.NextContinuationToken) == "":
		return page{}, driver.Failed(what, errNoNextPage)
	case len(listed.CommonPrefixes) > 0:
		return page{}, report.Remotef("%s: the server sent the folder %q in place of its objects", what,
			aws.ToString(listed.CommonPrefixes[0].Prefix))
	}
	p := page{next: aws.ToString(listed.NextContinuationToken)}
	for _, o := range listed.Contents {
		p.objects = append(p.objects, driver.Object{Key: aws.ToString(o.Key), ETag: unquote(aws.ToString(o.ETag)), Size: aws.ToInt64(o.Size)})
	}
	return p, nil
}

func (s *s3Service) get(ctx context.Context, object driver.Object) (content, error) {
	request := &s3.GetObjectInput{Bucket: &s.bucket, Key: &object.Key}
	if object.ETag != "" {
		request.IfMatch = aws.String(`"` + object.ETag + `"`)
	}
	if object.Version != "" {
		request.VersionId = &object.Version
	}
	out, err := s.client.GetObject(ctx, request)
	if err != nil {
		if r := responseOf(err); r != nil && isGone(r.StatusCode) {
			return content{}, errChanged
		}
		return content{}, s.failure("downloading "+s.url(object.Key), err)
	}
	c := content{body: out.Body, etag: unquote(aws.ToString(out.ETag))}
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
		} else if errors.Is(err, errNoRenewal) {
			err = errNoRenewal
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
