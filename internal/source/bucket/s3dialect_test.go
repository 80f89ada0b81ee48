package bucket

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// recorder answers in memory with a listing of two pages, so that no request leaves the test.
type recorder struct{ requests []*http.Request }

func (r *recorder) Do(req *http.Request) (*http.Response, error) {
	r.requests = append(r.requests, req)
	body := "<IsTruncated>false</IsTruncated>"
	if len(r.requests) == 1 {
		body = "<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken><Contents><Key>a b</Key></Contents>"
	}
	body = "<ListBucketResult><Name>gitops</Name>" + body + "</ListBucketResult>"
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestS3Dialects(t *testing.T) {
	for endpoint, want := range map[string][]string{
		"https://storage.googleapis.com": {
			"storage.googleapis.com/gitops?", "storage.googleapis.com/gitops?marker=a%20b", "storage.googleapis.com/gitops/k?",
		},
		"https://oss-cn-hangzhou.aliyuncs.com": {
			"gitops.oss-cn-hangzhou.aliyuncs.com/?list-type=2", "gitops.oss-cn-hangzhou.aliyuncs.com/?continuation-token=t&list-type=2",
			"gitops.oss-cn-hangzhou.aliyuncs.com/k?",
		},
		"https://s3.example.com": {
			"s3.example.com/gitops?list-type=2", "s3.example.com/gitops?continuation-token=t&list-type=2", "s3.example.com/gitops/k?",
		},
	} {
		server := &recorder{}
		keys := credentials.NewStaticCredentialsProvider("id", "key", "")
		client := s3.New(s3.Options{BaseEndpoint: &endpoint, Region: defaultRegion, Credentials: keys, HTTPClient: server}, speakTo)
		s := &s3Service{access: access{location: location{bucket: "gitops"}}, client: client, server: endpoint}
		first, err := s.page(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		if last, err := s.page(t.Context(), first.next); err != nil || last.next != "" {
			t.Fatalf("%s: the last page is %+v, %v", endpoint, last, err)
		}
		if _, err := s.get(t.Context(), driver.Object{Key: "k"}); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, r := range server.requests {
			got = append(got, r.URL.Host+r.URL.Path+"?"+r.URL.RawQuery)
			if signature := r.Header.Get("Authorization"); signature == "" || strings.Contains(signature, "accept-encoding") {
				t.Errorf("%s is signed with %q", r.URL, signature)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("requests = %q, want %q", got, want)
		}
	}
}
