package render

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestRemote(t *testing.T) {
	const git, oci = "https://g.example.com/a.git", "oci://r.example.com/a"
	commit := strings.Repeat("a", 40)
	for _, tt := range []struct {
		remote       Remote
		want, refuse string
	}{
		{Remote{URL: git, Ref: Ref{Tag: "1.10"}}, `ref: tag: "1.10" ---`, ""},
		{Remote{URL: git, Ref: Ref{Branch: "dev", Commit: commit}}, "branch: dev commit: " + commit, ""},
		{Remote{URL: git, SecretRef: "auth"}, "secretRef: name: auth", ""},
		{Remote{URL: "ssh://git@g.example.com:22/a"}, "url: ssh://git@g.example.com:22/a", ""},
		{Remote{URL: oci}, "url: " + oci + " ref: tag: latest", ""},
		{Remote{URL: oci + ":v1", Insecure: true}, "url: " + oci + " ref: tag: v1 insecure: true", ""},
		{Remote{URL: oci, Version: "v2.5.1"}, "v1beta2 kind: OCIRepository", ""},
		{Remote{URL: oci, Version: "2.6"}, "v1 kind: OCIRepository", ""},
		{Remote{URL: "s3://b", Version: "v2.3.0"}, "v1beta2 kind: Bucket", ""},
		{Remote{URL: "s3://b/p"}, "provider: aws bucketName: b endpoint: s3.amazonaws.com prefix: p/", ""},
		{Remote{URL: "s3://b/p/", Path: "prod", Version: "v2.1.0"}, "path: ./p/prod", ""},
		{Remote{URL: "s3://b", Endpoint: "http://minio:9000"}, "provider: generic bucketName: b endpoint: minio:9000 insecure: true", ""},
		{Remote{URL: "gs://b"}, "provider: gcp", ""},
		{Remote{URL: "azblob://b", Endpoint: "a.example.com"}, "endpoint: https://a.example.com", ""},

		{Remote{URL: "azblob://b"}, "", "--endpoint"},
		{Remote{URL: "s3://b", Ref: Ref{Tag: "a"}}, "", "--tag does not apply"},
		{Remote{URL: "s3://b", Endpoint: "https://minio", Insecure: true}, "", "plain HTTP"},
		{Remote{URL: git, Ref: Ref{Branch: "a", Tag: "b"}}, "", "--branch and --tag"},
		{Remote{URL: git, Ref: Ref{Commit: "abc1234"}}, "", "whole commit"},
		{Remote{URL: git, Ref: Ref{SemVer: "newest"}}, "", "not a range"},
		{Remote{URL: git, Interval: "0"}, "", "--interval"},
		{Remote{URL: git, Interval: "1d"}, "", "--interval"},
		{Remote{URL: git, Provider: "azure", Version: "v2.3.0"}, "", "no field provider"},
		{Remote{URL: oci + ":v1", Ref: Ref{Tag: "v2"}}, "", "each choose"},
		{Remote{URL: oci, Ref: Ref{Branch: "main"}}, "", "--branch does not apply"},
		{Remote{URL: "https://hunter2@g.example.com/a"}, "", "credentials"},
		{Remote{URL: "https://ci:12/hunter2@g.example.com/a"}, "", "credentials"},
		{Remote{URL: "https://ci:hunter2/x@g.example.com/a"}, "", "not a URL"},
		{Remote{URL: "ssh://git:hunter2@g.example.com/a"}, "", "credentials"},
		{Remote{URL: "oci://ci:hunter2@r.example.com/a"}, "", "credentials"},
		{Remote{URL: git + "?token=hunter2"}, "", "query"},
		{Remote{URL: "s3://b", Endpoint: "key:hunter2@minio"}, "", "credentials"},
	} {
		r := tt.remote
		r.Name, r.Namespace, r.Path = "n", "ns", cmp.Or(r.Path, ".")
		var out []byte
		sync, _, err := r.Sync()
		if err == nil {
			out, err = sync.YAML()
		}
		got, problems := strings.Join(strings.Fields(string(out)), " "), fmt.Sprint(report.Findings(err))
		if !strings.Contains(got, tt.want) || !strings.Contains(problems, tt.refuse) || strings.Contains(problems, "hunter2") {
			t.Errorf("%+v gives %q and %s, want %q and %q", r, got, problems, tt.want, tt.refuse)
		}
	}
}
