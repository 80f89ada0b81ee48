package source_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func storeLines(s *sourcetest.Store, bucket, endpoint string) []string {
	lines := []string{"bucket: " + bucket, "endpoint: " + endpoint}
	if s.CAFile != "" {
		lines = append(lines, "caFile: "+s.CAFile)
	}
	return lines
}

func gcsLines(s *sourcetest.Store, prefix string) []string {
	return storeLines(s, "gs://gitops/"+prefix, s.URL)
}

// storeFixture fills the prefix prod, to which the store limits its clients.
func storeFixture(s *sourcetest.Store, content files, lines func(*sourcetest.Store, string) []string) fixture {
	publish := func(content files) {
		for name, f := range content {
			s.Put("prod/"+name, sourcetest.Blob{Data: f.Data})
		}
	}
	publish(content)
	good := lines(s, "prod")
	return fixture{good: good, denied: lines(s, "other"), url: strings.TrimPrefix(good[0], "bucket: "), stop: s.Close, publish: publish}
}

func gcsFixture(t *testing.T, content files, wrap sourcetest.Middleware) fixture {
	sourcetest.GoogleLogin(t, rightSecret, secret)
	s := sourcetest.StartGCS(t, sourcetest.StoreOptions{Secret: rightSecret, Prefix: "prod/", PageSize: 3, TLS: true, Wrap: wrap})
	return storeFixture(s, content, gcsLines)
}

func TestBucketGCSCredentials(t *testing.T) {
	s := sourcetest.StartGCS(t, sourcetest.StoreOptions{Secret: rightSecret, TLS: true})
	s.Put("p/version", sourcetest.Blob{Data: "1"})
	lines := gcsLines(s, "p")
	fail(t, lines[:2]...).blamesRemote("certificate", "set caFile")
	fail(t, lines...).blamesRemote("no usable Google credentials")

	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"access_token": "`+rightSecret+`", "token_type": "Bearer", "expires_in": 3600}`)
	}))
	defer metadata.Close()
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
	wantFiles(t, open(t, lines...), version("1"))

	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", `{"private_key": "`+secret+`"}`)
	fail(t, lines...).blamesInput("GOOGLE_APPLICATION_CREDENTIALS does not name")
	sourcetest.GoogleLogin(t, "", secret)
	fail(t, lines...).blamesRemote("logging in", "HTTP 400")
	sourcetest.GoogleLogin(t, wrongSecret, secret)
	fail(t, lines...).blamesRemote("HTTP 403 (forbidden)", "below gs://gitops/p")
	sourcetest.GoogleLogin(t, rightSecret, secret)
	wantFiles(t, open(t, lines...), version("1"))
	fail(t, gcsLines(sourcetest.StartGCS(t, sourcetest.StoreOptions{Secret: rightSecret}), "p")...).blamesRemote("plain HTTP")
}

func TestBucketGCSContentEncoding(t *testing.T) {
	const text = "kind: ConfigMap\n"
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())

	s := sourcetest.StartGCS(t, sourcetest.StoreOptions{})
	s.Put("p/", sourcetest.Blob{})
	s.Put("p/cm.yaml", sourcetest.Blob{Data: packed.String(), Gzipped: true})
	s.Put("p/cm.gz", sourcetest.Blob{Data: packed.String()})
	b := cloudBucket{lines: gcsLines(s, "p")}
	b.wantPinned(t, options(t), b.resolve(t, options(t)), files{"cm.yaml": {Data: text}, "cm.gz": {Data: packed.String()}})

	for _, length := range []int{0, 5, packed.Len() - 4} {
		s.Put("cut/cm.yaml", sourcetest.Blob{Data: packed.String()[:length], Gzipped: true})
		fail(t, gcsLines(s, "cut")...).blamesRemote("gs://gitops/cut/cm.yaml")
	}
}
