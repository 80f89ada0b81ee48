// Package release gets the install manifests of a Flux release: from GitHub or
// a mirror, verified and cached, or from the local disk.
package release

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	// DefaultBaseURL is where Flux publishes its releases.
	DefaultBaseURL = "https://github.com/fluxcd/flux2/releases"
	// Latest stands for the newest release.
	Latest = "latest"
)

const (
	tarballName = "manifests.tar.gz"
	// versionPattern matches a Flux 2 version without its v.
	versionPattern = `2\.\d+\.\d+(?:-[0-9A-Za-z][0-9A-Za-z.-]*)?`
)

var versionRE = regexp.MustCompile(`^v?` + versionPattern + `$`)

// Options say which release to get, and from where.
type Options struct {
	// Version is a Flux 2 version, with or without its v, or Latest, or "",
	// which is Latest unless Manifests is set.
	Version string
	// BaseURL is a mirror of DefaultBaseURL.
	BaseURL string
	// Manifests is a local tarball, or a directory that holds it or its files.
	Manifests string
	// SHA256 is the checksum that the tarball must have, in hex, with or without
	// "sha256:". It takes the place of the release's checksum file.
	SHA256 string
	// Cache is required unless Manifests is set.
	Cache   *cache.Cache
	Offline bool
	Limits  limit.Limits
	Retry   transport.Retry
}

// Release is the content of one release's manifests.tar.gz.
type Release struct {
	// Version starts with v.
	Version string
	// URL is the tarball's redacted address, or "" for local manifests.
	URL string
	// SHA256 is the tarball's checksum in hex, or "" for unpacked local files.
	SHA256 string
	Files  *tree.Tree
}

// Fetch returns a release. One that is cached costs no request, except that
// Latest is looked up anew unless Offline is set.
func Fetch(ctx context.Context, opts Options) (*Release, error) {
	switch {
	case opts.Version == "" || opts.Version == Latest:
	case versionRE.MatchString(opts.Version):
		opts.Version = "v" + strings.TrimPrefix(opts.Version, "v")
	default:
		return nil, errorf("%q is not a Flux 2 version", opts.Version).Fix("write it as in v2.8.8, or use latest")
	}
	opts.SHA256 = strings.ToLower(strings.TrimPrefix(opts.SHA256, "sha256:"))
	if opts.Manifests != "" {
		if opts.BaseURL != "" {
			return nil, errorf("--manifests and --base-url both say where Flux comes from").Fix("keep one")
		}
		return readLocal(opts)
	}
	m, err := newMirror(cmp.Or(opts.BaseURL, DefaultBaseURL), opts)
	if err != nil {
		return nil, err
	}
	return m.fetch(ctx, cmp.Or(opts.Version, Latest), opts.SHA256)
}

func errorf(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleFluxRelease, report.Place{}, format, args...)
}
