package source_test

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

const rightKeys = "auth: {accessKeyEnv: RIGHT, secretKeyEnv: RIGHT}"

func bucketLines(server *sourcetest.S3, prefix string, more ...string) []string {
	return append([]string{"bucket: s3://gitops/" + prefix, "endpoint: " + server.URL}, more...)
}

func bucketFixture(t *testing.T, content files, wrap sourcetest.Middleware) fixture {
	server := sourcetest.StartS3(t, sourcetest.S3Options{AccessKey: rightSecret, Prefix: "prod/", PageSize: 3, Wrap: wrap})
	publish := func(content files) {
		for name, f := range content {
			server.Put("gitops", "prod/"+name, f.Data)
		}
	}
	publish(content)
	return fixture{
		good:    bucketLines(server, "prod", rightKeys),
		denied:  bucketLines(server, "prod", "auth: {accessKeyEnv: WRONG, secretKeyEnv: WRONG, sessionTokenEnv: WRONG}"),
		url:     "s3://gitops/prod",
		stop:    server.Close,
		publish: publish,
	}
}

func startBucket(t *testing.T, opts sourcetest.S3Options, objects map[string]string) *sourcetest.S3 {
	server := sourcetest.StartS3(t, opts)
	for key, data := range objects {
		server.Put("gitops", key, data)
	}
	return server
}

func isListing(r *http.Request) bool { return r.URL.Query().Has("list-type") }

func TestBucketWithCredentialsForOnePrefix(t *testing.T) {
	server := startBucket(t, sourcetest.S3Options{AccessKey: rightSecret, Prefix: "team-a/"},
		map[string]string{"team-a/": "", "team-a/cm.yaml": "a", "team-ab/x.yaml": "b"})
	for _, prefix := range []string{"team-a", "team-a/"} {
		snapshot := open(t, bucketLines(server, prefix, rightKeys)...)
		wantFiles(t, snapshot, files{"cm.yaml": {Data: "a"}})
		wantRevision(t, snapshot, fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "team-a/cm.yaml %x\n", md5.Sum([]byte("a"))))))
	}
	fail(t, bucketLines(server, "team-ab", rightKeys)...).blamesRemote("AccessDenied", "below s3://gitops/team-ab")
}

func TestBucketKeys(t *testing.T) {
	server := startBucket(t, sourcetest.S3Options{PageSize: 2}, map[string]string{
		"ok/dir": "", "ok/dir/": "", "ok/dir/f": "f", "ok/bare": "", "ok/bare/": "", "ok/.keep": "", "ok/__0x41__": "literal",
		"up/../f": "x", "inner/a/../b": "x", "rooted//f": "x",
		"twice/a/b": "x", "twice/a//b": "y",
		"both/a": "data", "both/a/b": "x",
	})
	wantFiles(t, open(t, bucketLines(server, "ok")...), files{"dir/f": {Data: "f"}, ".keep": {}, "__0x41__": {Data: "literal"}})
	wantFiles(t, open(t, bucketLines(server, "unused")...), files{})
	for prefix, want := range map[string]string{
		"up":     `"up/../f" is not a path inside`,
		"inner":  `"inner/a/../b" is not a path inside`,
		"rooted": `"rooted//f" is not a path inside`,
		"twice":  `"twice/a//b" and "twice/a/b" are the same path`,
		"both":   `"both/a" is both a file and the directory of "both/a/b"`,
	} {
		fail(t, bucketLines(server, prefix)...).blamesInput(want).at(0)
	}
}

func TestBucketRoot(t *testing.T) {
	server := startBucket(t, sourcetest.S3Options{}, map[string]string{"a/b": "x"})
	wantFiles(t, open(t, bucketLines(server, "")...), files{"a/b": {Data: "x"}})
	fail(t, "bucket: s3://typo", "endpoint: "+server.URL).blamesRemote("NoSuchBucket")
}

func TestBucketIncompleteListing(t *testing.T) {
	objects := map[string]string{"p/a": "first", "p/b": "second"}
	for element, want := range map[string]string{"NextContinuationToken": "no way to the next", "ETag": "no ETag"} {
		drop := spoil(isListing, func(w http.ResponseWriter, genuine []byte) {
			_, _ = w.Write(regexp.MustCompile("<"+element+">.*</"+element+">").ReplaceAll(genuine, nil))
		})
		fail(t, bucketLines(startBucket(t, sourcetest.S3Options{PageSize: 1, Wrap: drop}, objects), "p")...).blamesRemote(want)
	}
}

func TestBucketCredentials(t *testing.T) {
	server := startBucket(t, sourcetest.S3Options{AccessKey: rightSecret, TLS: true}, map[string]string{"p/version": "1"})
	ca := "caFile: " + server.CAFile
	fail(t, bucketLines(server, "p", rightKeys)...).blamesRemote("certificate", "set caFile")
	fail(t, bucketLines(server, "p", ca)...).blamesRemote("no usable AWS credentials")
	fail(t, "bucket: s3://gitops", "endpoint: "+strings.Replace(server.URL, "//", "//id:"+secret+"@", 1)).blamesInput().at(1)
	fail(t, "bucket: s3://id:"+secret+"@gitops", "endpoint: "+server.URL).blamesInput().at(0)

	t.Setenv("AWS_ACCESS_KEY_ID", rightSecret+"\r\n") // as a secret stored from a file has it
	t.Setenv("AWS_SECRET_ACCESS_KEY", rightSecret)
	wantFiles(t, open(t, bucketLines(server, "p", ca)...), version("1"))
	fail(t, bucketLines(server, "p", ca, "auth: {accessKeyEnv: RIGHT, secretKeyEnv: UNSET}")...).blamesInput("UNSET is not set").at(3)
	t.Setenv("AWS_CA_BUNDLE", server.CAFile)
	wantFiles(t, open(t, bucketLines(server, "p")...), version("1"))
}

func TestBucketInAnotherRegion(t *testing.T) {
	elsewhere := startBucket(t, sourcetest.S3Options{Wrap: spoil(isListing, func(http.ResponseWriter, []byte) {
		t.Error("a redirect was followed")
	})}, nil)
	wrongRegion := func(r *http.Request) bool { return !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") }
	server := startBucket(t, sourcetest.S3Options{Wrap: spoil(wrongRegion, func(w http.ResponseWriter, _ []byte) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		w.Header().Set("Location", elsewhere.URL+"/gitops?list-type=2")
		w.WriteHeader(http.StatusTemporaryRedirect)
	})}, map[string]string{"p/version": "1"})
	fail(t, bucketLines(server, "p", rightKeys)...).blamesRemote("set region to eu-west-1")
	wantFiles(t, open(t, bucketLines(server, "p", rightKeys, "region: eu-west-1")...), version("1"))
}

func TestBucketRepeatsABrokenDownload(t *testing.T) {
	f := bucketFixture(t, version("whole"), cutOnce(func(r *http.Request) bool { return !isListing(r) }))
	wantFiles(t, open(t, f.good...), version("whole"))
}

// By default the SDK warns on stderr about each download that has no checksum.
func TestBucketKeepsTheSDKQuiet(t *testing.T) {
	f := bucketFixture(t, version("1"), nil)
	captured, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	must(t, err)
	stderr := os.Stderr
	os.Stderr = captured
	defer func() { os.Stderr = stderr }()
	open(t, f.good...)
	must(t, captured.Close())
	if text, err := os.ReadFile(captured.Name()); err != nil || len(text) > 0 {
		t.Errorf("stderr holds %q (%v)", text, err)
	}
}
