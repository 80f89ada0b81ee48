package bucket

import (
	"context"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// speakTo fits the requests to a server that the SDK was not made for, as Flux's client does.
func speakTo(o *s3.Options) {
	if o.BaseEndpoint == nil {
		return
	}
	// Alibaba OSS takes the bucket only in the host name. Most other servers have no names for their buckets.
	o.UsePathStyle = !strings.HasSuffix(hostOf(*o.BaseEndpoint), ".aliyuncs.com")
	o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("PlainRequest", plainRequest), "Signing", middleware.Before)
	})
}

// plainRequest removes what the SDK adds for its own sake. GCS and some proxies change Accept-Encoding before the
// signature is checked, and the transport asks for no compression without it.
func plainRequest(
	ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
) (middleware.FinalizeOutput, middleware.Metadata, error) {
	if r, ok := in.Request.(*smithyhttp.Request); ok {
		r.Header.Del("Accept-Encoding")
		if query := r.URL.Query(); query.Has("x-id") {
			query.Del("x-id")
			r.URL.RawQuery = query.Encode()
		}
	}
	return next.HandleFinalize(ctx, in)
}

func hostOf(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// listObjects asks GCS with the first version of the call, as Flux does, and gives its answer the form of the second.
func (s *s3Service) listObjects(ctx context.Context, request *s3.ListObjectsV2Input) (*s3.ListObjectsV2Output, error) {
	if hostOf(s.server) != "storage.googleapis.com" {
		return s.client.ListObjectsV2(ctx, request)
	}
	asked := &s3.ListObjectsInput{Bucket: request.Bucket, Prefix: request.Prefix, Marker: request.ContinuationToken}
	old, err := s.client.ListObjects(ctx, asked)
	if err != nil {
		return nil, err
	}
	listed := &s3.ListObjectsV2Output{Name: old.Name, IsTruncated: old.IsTruncated, Contents: old.Contents, CommonPrefixes: old.CommonPrefixes}
	if aws.ToBool(old.IsTruncated) {
		listed.NextContinuationToken = old.NextMarker
		if n := len(old.Contents); aws.ToString(old.NextMarker) == "" && n > 0 {
			listed.NextContinuationToken = old.Contents[n-1].Key
		}
	}
	return listed, nil
}
