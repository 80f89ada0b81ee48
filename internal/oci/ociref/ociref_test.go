package ociref

import (
	"path"
	"strings"
	"testing"
)

var digest = "sha256:" + strings.Repeat("ab", 32)

func TestParse(t *testing.T) {
	for s, want := range map[string]Ref{
		"oci://localhost/team/app:v1":      {Repository{"localhost", "team/app"}, "v1", ""},
		"oci://registry/team/app:v1":       {Repository{"registry", "team/app"}, "v1", ""},
		"oci://Example.COM:5000/a__b.c-d/": {Repository{"example.com:5000", "a__b.c-d"}, "", ""},
		"oci://[::1]:5000/app@" + digest:   {Repository{"[::1]:5000", "app"}, "", digest},
		"oci://h/app:1.0_RC@" + digest:     {Repository{"h", "app"}, "1.0_RC", digest},
	} {
		if got, err := Parse(s); err != nil || got != want {
			t.Errorf("Parse(%q) = %#v, %v", s, got, err)
		}
		if got, err := Parse(want.URL()); err != nil || got != want {
			t.Errorf("Parse(%q) = %#v, %v", want.URL(), got, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for s, want := range map[string]string{
		"example.com/app":                         "must start with oci://",
		"oci:///app":                              "not a registry host",
		"oci://example.com":                       "a repository must follow",
		"oci://example.com@" + digest:             "not a registry host",
		"oci://h/Team/App":                        `as in "team/app"`,
		"oci://h/a//b":                            "cannot be part of a repository name",
		"oci://h/a/../b":                          "cannot be part of a repository name",
		"oci://h/app:":                            "1 to 128",
		"oci://h/app:-v":                          "1 to 128",
		"oci://h/app:" + strings.Repeat("v", 129): "1 to 128",
		"oci://h/app:1.4.0+ci.7":                  "build metadata",
		"oci://h/app@sha256:abc":                  "64 hex digits",
		"oci://h/app@latest":                      "64 hex digits",
	} {
		if _, err := Parse(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): got %v, want an error with %q", s, err, want)
		}
	}
}

func TestParseNeverRepeatsASecret(t *testing.T) {
	for _, s := range []string{
		"oci://me:hunter2@h/app", "oci://hunter2@h", "me:hunter2@h/app", "https://me:hunter2@h",
		"oci://me:hunter2/x@h/app", "oci://me:hunter2/x@h", "oci://me:hunter2@h/app@" + digest,
		"oci://h/app?token=hunter2", "https://h/app#hunter2",
	} {
		if _, err := Parse(s); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%q): %v", s, err)
		}
	}
}

func TestIdentifier(t *testing.T) {
	repo := Repository{"h", "app"}
	for ref, want := range map[Ref]string{
		{Repository: repo}:      "latest",
		repo.WithTag("v1"):      "v1",
		repo.WithDigest(digest): digest,
		{repo, "v1", digest}:    digest,
	} {
		if got := ref.Identifier(); got != want {
			t.Errorf("%s: got %q, want %q", ref, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"oci://Example.com:5000/team/app:v1@" + digest, "oci://[::1]:5000/a/", "oci://h/a/../b", "oci://h/é:1.10", "oci://ci:pw@h/a", "h/a?x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		ref, err := Parse(s)
		if err != nil {
			return
		}
		if again, err := Parse(ref.URL()); err != nil || again != ref {
			t.Errorf("%q prints as %q, which parses as %#v, %v", s, ref.URL(), again, err)
		}
		// Requests are made of these parts, so none may change a URL's host or climb its path.
		address := "/v2/" + ref.Path + "/manifests/" + ref.Identifier()
		if path.Clean(address) != address || strings.ContainsAny(ref.Host, "/@") || strings.ContainsAny(ref.Host+address, "?#%\\ \r\n") {
			t.Errorf("%q would ask %q for %q", s, ref.Host, address)
		}
		_, err = Parse(Scheme + "ci:hunter2@" + ref.String())
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with a password, %q gives %v", s, err)
		}
	})
}
