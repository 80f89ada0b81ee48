package render

import (
	"cmp"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// bucketKinds gives each scheme its providers, the cloud's own first, and that cloud's endpoint.
var bucketKinds = map[string]struct {
	providers []string
	endpoint  string
}{
	"s3":     {[]string{"aws", "generic"}, "s3.amazonaws.com"},
	"gs":     {[]string{"gcp", "generic"}, "storage.googleapis.com"},
	"azblob": {[]string{"azure"}, ""},
}

// bucket fills in s, and returns the directory that the URL names.
func (r Remote) bucket(s *Source) (string, error) {
	u, err := parseURL("--url", r.URL)
	if err != nil {
		return "", err
	}
	kind := bucketKinds[u.Scheme]
	if err := r.suits(KindBucket, kind.providers, "--branch", "--tag", "--semver", "--commit", "--digest"); err != nil {
		return "", err
	}
	if u.Port() != "" {
		return "", invalidf("--url names a server where the bucket belongs").
			Fix("write %s://BUCKET/PREFIX, and give the server as --endpoint", u.Scheme)
	}
	dir := path.Clean(strings.TrimLeft(u.Path, "/"))
	if tree.Escapes(dir) {
		return "", invalidf("the prefix in --url leaves the bucket").Fix("leave out its ..")
	}
	s.Kind, s.BucketName, s.Region = KindBucket, u.Host, r.Region
	// An older Flux fetches the whole bucket, and the Kustomization's path alone selects.
	if dir != "." && !config.FluxBefore(r.Version, 2) {
		s.Prefix = dir + "/"
	}
	if u.Scheme == "s3" && r.Endpoint != "" {
		s.Provider = cmp.Or(s.Provider, "generic")
	}
	s.Provider = cmp.Or(s.Provider, kind.providers[0])
	return dir, s.setEndpoint(cmp.Or(r.Endpoint, kind.endpoint))
}

// setEndpoint writes it as the provider's client wants it: a URL for Azure, and else a host.
func (s *Source) setEndpoint(endpoint string) error {
	if endpoint == "" {
		return invalidf("an Azure container needs its account").Fix("add --endpoint https://ACCOUNT.blob.core.windows.net")
	}
	if !strings.Contains(endpoint, "://") {
		scheme := "https://"
		if s.Insecure {
			scheme = "http://"
		}
		endpoint = scheme + endpoint
	}
	u, err := parseURL("--endpoint", endpoint)
	switch {
	case err != nil:
		return err
	case u.Scheme != "http" && u.Scheme != "https":
		return invalidf("--endpoint is neither HTTP nor HTTPS").Fix("write it as in https://HOST")
	case u.Scheme == "https" && s.Insecure:
		return invalidf("--insecure means plain HTTP, but --endpoint starts with https://").Fix("keep one")
	case s.Provider == "azure":
		s.Endpoint = u.String()
	case strings.Trim(u.Path, "/") != "":
		return invalidf("--endpoint cannot have a path").Fix("give the bucket and its prefix in --url")
	default:
		s.Endpoint = u.Host
	}
	s.Insecure = u.Scheme == "http"
	return nil
}
