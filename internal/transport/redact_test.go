package transport

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestRedact(t *testing.T) {
	for in, want := range map[string]string{
		"https://user:secret@example.com/a.git?token=secret#secret": "https://example.com/a.git",
		"https://secret@example.com:8443":                           "https://example.com:8443",
		"https://user:se@cret@example.com/a":                        "https://example.com/a",
		"https://user:se cr%et@example.com/a":                       "https://example.com/a",
		"https://user:se/cret@example.com/a":                        "https://example.com/a",
		"https://user:se?cret@example.com/a":                        "https://example.com/a",
		"https://me:x/?secret@example.com/a":                        "https://example.com/a",
		"https://user:se#cret@example.com/a":                        "https://example.com/a",
		"https://user:/secret@example.com":                          "https://example.com",
		"https://user:12/secret@example.com/a":                      "https://example.com/a",
		"https://user:s@e/cret@example.com/a":                       "https://example.com/a",
		"https://example.com:port/a?token=se@cret":                  "https://[redacted]",
		"https://example.com:8443/a@b.org/c":                        "https://example.com:8443/a@b.org/c",
		"http://minio:9000/logo@2x.png":                             "http://minio:9000/logo@2x.png",
		"https://secret@example.com/c@v1":                           "https://example.com/c@v1",
		"git::git@example.com:team/a.git?ref=secret":                "git::example.com:team/a.git",
		"https://example.com/pkg@v1/a?mail=a@b":                     "https://example.com/pkg@v1/a",
		"git::https://user:secret@example.com/a":                    "git::https://example.com/a",
		"oci://example.com:5000/a:v1@sha256:abc":                    "oci://example.com:5000/a:v1@sha256:abc",
		"git@example.com:team/a.git":                                "example.com:team/a.git",
		"user:secret@example.com:team/a@b.git":                      "example.com:team/a@b.git",
		"user:se/cret@example.com:a.git":                            "example.com:a.git",
		"../repos/a@b":                                              "../repos/a@b",
		"file:///srv/a@b":                                           "file:///srv/a@b",
		"":                                                          "",
	} {
		if got := Redact(in); got != want {
			t.Errorf("Redact(%q) = %q, want %q", in, got, want)
		}
		if a := SplitAddress(in); a.Scheme+a.UserInfo+a.Location+a.Query+a.Fragment != in {
			t.Errorf("SplitAddress(%q) = %q, which is not the whole", in, a)
		}
	}
}

func TestScrub(t *testing.T) {
	_, unparsable := url.Parse("https://user:secret/x y@example.com/a") //nolint:staticcheck // invalid on purpose
	for _, err := range []error{
		unparsable,
		&url.Error{Op: "Get", URL: `https://example.com/a?x=" secret`, Err: context.Canceled},
		errors.New("from https://u:secret@example.com/a, to (http://example.com/b?sig=secret)"),
		errors.New("cloning u:secret@example.com:a.git failed"),
		fmt.Errorf("source a: %w", report.Remotef("https://example.com/a?sig=secret is down")),
		errors.Join(report.Remotef("https://example.com/?secret"), report.Remotef("https://secret@example.com/")),
	} {
		got := Scrub(err)
		printed := fmt.Sprintf("%v %#v", got, report.Findings(got))
		if strings.Contains(printed, "secret") || !strings.Contains(printed, "example.com") {
			t.Errorf("Scrub(%q) prints %q", err, printed)
		}
		if report.IsRemote(got) != report.IsRemote(err) || errors.Is(got, context.Canceled) != errors.Is(err, context.Canceled) {
			t.Errorf("Scrub(%q) lost the cause", err)
		}
	}
	for _, harmless := range []error{nil, errors.New("main@sha1:abc of oci://example.com/a:v1@sha256:abc: gone")} {
		if got := Scrub(harmless); !errors.Is(got, harmless) || fmt.Sprint(got) != fmt.Sprint(harmless) {
			t.Errorf("Scrub(%v) = %v", harmless, got)
		}
	}
}
