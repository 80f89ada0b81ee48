package source

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// keyOf identifies spec in a lock that lies in dir. url is its driver's.
func keyOf(spec config.Source, url, dir string, getenv func(string) string) lock.Key {
	if url == "" {
		url = strings.TrimPrefix(spec.Git, "file://")
		if rel, err := filepath.Rel(dir, url); err == nil {
			url = filepath.ToSlash(rel)
		}
	}
	var selector []string
	add := func(name, value string) {
		if value != "" {
			selector = append(selector, name+"="+value)
		}
	}
	add("branch", spec.Branch)
	add("tag", spec.Tag)
	add("semver", spec.SemVer)
	add("semverFilter", spec.SemverFilter)
	add("commit", spec.Commit)
	add("digest", spec.Digest)
	add("ref", cmp.Or(spec.Ref, spec.AnyRef))
	add("sha256", spec.SHA256)
	if _, repository, ok := strings.Cut(strings.TrimPrefix(spec.OCI, "oci://"), "/"); ok {
		if i := strings.IndexAny(repository, ":@"); i >= 0 {
			add("url", repository[i:])
		}
	}
	if spec.Endpoint != "" {
		add("endpoint", transport.Redact(spec.Endpoint))
	}
	// One bucket name means other files on another server.
	if spec.Endpoint == "" && strings.HasPrefix(spec.Bucket, "s3://") {
		if endpoint := cmp.Or(getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL")); endpoint != "" {
			add("endpoint", transport.Redact(endpoint))
		}
	} else if spec.Endpoint == "" && strings.HasPrefix(spec.Bucket, "azblob://") {
		add("account", getenv("AZURE_STORAGE_ACCOUNT"))
	}
	// A query may choose the file, or be a credential, so only its hash is kept.
	if _, query, ok := strings.Cut(spec.HTTP+spec.Download, "?"); ok && spec.SHA256 == "" {
		add("query", fmt.Sprintf("%.6x", sha256.Sum256([]byte(query))))
	}
	return lock.Key{URL: url, Source: spec.Name, Selector: strings.Join(selector, " ")}
}
