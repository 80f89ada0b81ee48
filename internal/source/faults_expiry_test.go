package source_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// expireAtDownload lets a login list, and tells it that it has expired when it
// downloads, unless it holds "renewed".
func expireAtDownload(status int, body string) sourcetest.Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !isDownload(r) || strings.Contains(r.Header.Get("Authorization"), "renewed") {
				next.ServeHTTP(w, r)
				return
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
}

func TestS3CredentialsExpire(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the credential process is a shell script")
	}
	wrap := expireAtDownload(http.StatusBadRequest, "<Error><Code>ExpiredToken</Code></Error>")
	server := startBucket(t, sourcetest.S3Options{Wrap: wrap}, map[string]string{"p/a": "1", "p/b": "2"})
	// process sets up a credential process that prints one thing at first, and another from then on.
	process := func(first, later string) {
		dir := t.TempDir()
		files{
			"config": {Data: "[default]\ncredential_process = " + filepath.Join(dir, "login") + "\n"},
			"login": {
				Executable: true, Data: fmt.Sprintf("#!/bin/sh\nif mkdir \"$0.ran\" 2>/dev/null; then echo '%s'; else echo '%s'; fi\n", first, later),
			},
		}.Write(t, dir)
		t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	}
	keys := func(id, year string) string {
		return fmt.Sprintf(`{"Version": 1, "AccessKeyId": %q, "SecretAccessKey": %q, "Expiration": "%s-01-01T00:00:00Z"}`, id, secret, year)
	}
	for _, year := range []string{"2001", "2999"} { // the SDK sees the end coming, or only the server does
		process(keys("first", year), keys("renewed", "2999"))
		wantFiles(t, open(t, bucketLines(server, "p")...), files{"a": {Data: "1"}, "b": {Data: "2"}})
	}
	process(keys("first", "2001"), "{broken "+secret)
	fail(t, bucketLines(server, "p")...).blamesRemote("could not be renewed")
	fail(t, bucketLines(server, "p", rightKeys)...).blamesRemote("ExpiredToken", "get new ones")
}

func TestGCSTokenExpires(t *testing.T) {
	sourcetest.GoogleLogin(t, "renewed", secret)
	renewed, err := os.ReadFile(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"))
	must(t, err)
	sourcetest.GoogleLogin(t, "first", secret)
	expire := expireAtDownload(http.StatusUnauthorized, `{"error": {"code": 401, "errors": [{"reason": "authError"}]}}`)
	start := func(wrap sourcetest.Middleware) []string {
		s := sourcetest.StartGCS(t, sourcetest.StoreOptions{TLS: true, Wrap: wrap})
		s.Put("p/version", sourcetest.Blob{Data: "1"})
		return gcsLines(s, "p")
	}
	fail(t, start(expire)...).blamesRemote("HTTP 401", "credentials are valid")

	rotate := beforeDownload(func(*http.Request) {
		if err := os.WriteFile(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"), renewed, 0o600); err != nil {
			t.Error(err)
		}
	})
	wantFiles(t, open(t, start(func(next http.Handler) http.Handler { return rotate(expire(next)) })...), version("1"))
}

func TestAzureSASExpires(t *testing.T) {
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", rightSAS)
	s := sourcetest.StartAzure(t, sourcetest.StoreOptions{
		Wrap: expireAtDownload(http.StatusForbidden, "<Error><Code>AuthenticationFailed</Code></Error>"),
	})
	s.Put("p/version", sourcetest.Blob{Data: "1"})
	fail(t, azureLines(s, "p")...).blamesRemote("AuthenticationFailed", "credentials are valid", s.Listener.Addr().String())
}
