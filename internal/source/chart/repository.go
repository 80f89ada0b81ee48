package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/source/http"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// The sizes past which source-controller refuses an index, and a chart from a Helm repository.
const (
	maxIndexSize = 50 << 20
	maxChartSize = 10 << 20
)

// request asks a Helm repository for a chart.
type request struct {
	// repository is the address that is read, which may be a mirror's and may hold credentials.
	repository, chart, version string
	// isPrivate says that the cluster logs in. Such a server may answer a stranger with "not found".
	isPrivate bool
}

func (r request) String() string {
	if strings.HasPrefix(r.repository, ociref.Scheme) {
		return "the chart " + transport.Redact(r.repository)
	}
	return fmt.Sprintf("the chart %s in %s", r.chart, transport.Redact(r.repository))
}

// record is the cache's key for the answer to r, were it to ask for version.
func (r request) record(version string) string {
	return fmt.Sprintf("chart %q %q %q", transport.Redact(r.repository)+transport.SplitAddress(r.repository).Query, r.chart, version)
}

// answer is the version that a request led to, and the digest of its archive in the cache.
type answer struct{ Version, Digest string }

// published returns the archive of a chart in a Helm repository of either type. r.repository is as it was written.
func (p *Provider) published(ctx context.Context, r request) ([]byte, error) {
	r.version = cmp.Or(r.version, "*")
	isOCI := strings.HasPrefix(r.repository, ociref.Scheme)
	switch {
	case isOCI:
		// A mirror may be that of this chart alone.
		r.repository = strings.TrimRight(r.repository, "/") + "/" + r.chart
	case !hasScheme(r.repository, "https", "http"):
		return nil, failf("the address of a Helm repository must start with https://, http:// or oci://").Fix("write the repository's whole URL")
	}
	r.repository = strings.TrimRight(p.remotes.Mirrors.Redirect(r.repository), "/")

	return p.archives.Get(r, func() ([]byte, error) {
		// Flux too takes a version that it has for good. Only a range can move.
		if known, ok := cache.Recall[answer](p.remotes.Cache, r.record(r.version)); ok && (p.remotes.Offline || known.Version == r.version) {
			if data, err := p.remotes.Cache.Read(known.Digest); err == nil {
				return data, p.remotes.Limits.CheckHeld(int64(len(data)), r.String())
			}
		}
		if p.remotes.Offline {
			return nil, outOfSight(r.repository, driver.NotCached(r.repository, ""))
		}
		fetch := p.fromIndex
		if isOCI {
			fetch = p.fromRegistry
		}
		data, version, err := fetch(ctx, r)
		if err != nil {
			return nil, err
		}
		digest, err := p.remotes.Cache.Put(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		found := answer{version, digest}
		return data, errors.Join(
			cache.Remember(p.remotes.Cache, r.record(r.version), found), cache.Remember(p.remotes.Cache, r.record(version), found))
	})
}

// fromIndex reads an HTTP Helm repository.
func (p *Provider) fromIndex(ctx context.Context, r request) (data []byte, version string, err error) {
	base, err := url.Parse(r.repository)
	if err != nil {
		return nil, "", failf("the address of the Helm repository is not a URL").Fix("write it as https://HOST/PATH")
	}
	address := base.JoinPath("index.yaml").String()
	x, err := p.indexes.Get(address, func() (*index, error) {
		data, err := p.download(ctx, address, maxIndexSize, true)
		return newIndex(data, p.remotes.Limits), err
	})
	switch {
	case errors.Is(err, http.ErrNotFound) && r.isPrivate:
		return nil, "", hidden(address)
	case errors.Is(err, http.ErrNotFound):
		return nil, "", failf("%s is no Helm repository: it has no index.yaml", transport.Redact(r.repository)).
			Fix("correct the repository's url; a registry needs `type: oci` and an oci:// address")
	case err != nil:
		return nil, "", err
	}
	all, err := x.versionsOf(r.chart)
	if err != nil {
		return nil, "", failf("%s is not the index of a Helm repository: %w", transport.Redact(address), err).Fix("correct the repository's url")
	}
	if len(all) == 0 {
		err := failf("%s has no chart %q", transport.Redact(r.repository), r.chart)
		if nearest := report.Nearest(r.chart, x.names()); nearest != "" && nearest != r.chart {
			return nil, "", err.Fix("did you mean %q?", nearest)
		}
		return nil, "", err.Fix("check the chart's name, and the repository's url")
	}
	chosen, err := choose(all, r)
	if err != nil {
		return nil, "", err
	}
	if address, err = p.addressOf(chosen, r, base); err != nil {
		return nil, "", err
	}
	data, err = p.download(ctx, address, maxChartSize, false)
	switch {
	case errors.Is(err, http.ErrNotFound) && r.isPrivate:
		err = hidden(address)
	case errors.Is(err, http.ErrNotFound):
		err = failf("the index lists version %s of %s, but %w", chosen.Version, r, err).Fix("choose another version, or publish this one again")
	}
	return data, chosen.Version, err
}

// addressOf returns where to download a version that the index at base lists.
func (p *Provider) addressOf(l listed, r request, base *url.URL) (string, error) {
	if len(l.URLs) == 0 {
		return "", failf("version %s of %s has no URL in the index", l.Version, r).Fix("choose another version")
	}
	ref, err := url.Parse(l.URLs[0])
	switch {
	case err == nil && ref.Scheme == "oci":
		return "", failf("the index sends version %s of %s to %s, and Flux does not follow that", l.Version, r, transport.Redact(l.URLs[0])).
			Fix("read the registry itself: give the HelmRepository `type: oci` and an oci:// url")
	case err != nil || ref.IsAbs() && !hasScheme(l.URLs[0], "https", "http"):
		return "", failf("version %s of %s has no HTTP(S) URL in the index", l.Version, r).Fix("choose another version")
	case ref.IsAbs():
		return p.remotes.Mirrors.Redirect(l.URLs[0]), nil
	}
	resolved := base.JoinPath("/").ResolveReference(ref)
	if ref.Host != "" { // as in //HOST/PATH
		return p.remotes.Mirrors.Redirect(resolved.String()), nil
	}
	resolved.RawQuery = base.RawQuery // which may be the repository's credential
	return resolved.String(), nil
}

// download gets a file, with the credentials that the config has for its server.
func (p *Provider) download(ctx context.Context, address string, maxSize int64, isText bool) (data []byte, err error) {
	env := p.remotes.Env()
	isFluxLimit := maxSize <= min(env.Limits.Max(limit.SourceSize), env.Limits.Max(limit.UnpackedSize))
	if isFluxLimit {
		env.Limits = env.Limits.With(limit.SourceSize, maxSize)
	}
	err = p.reach(ctx, address, func() error {
		spec, err := source.WithAccess(config.Source{Download: address}, p.configured, env.Getenv)
		if err == nil {
			data, err = http.Get(ctx, spec, env, isText)
		}
		return err
	})
	if isFluxLimit && report.IsLimit(err) {
		return nil, tooLarge(transport.Redact(address), maxSize)
	}
	return data, err
}

func tooLarge(subject string, maxSize int64) error {
	return failf("%s is larger than the %d MiB that source-controller takes", subject, maxSize>>20).
		Fix("use a smaller one, or read the chart through an OCIRepository")
}

func hasScheme(address string, schemes ...string) bool {
	scheme, _, isURL := strings.Cut(strings.ToLower(address), "://")
	return isURL && slices.Contains(schemes, scheme)
}
