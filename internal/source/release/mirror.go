package release

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"regexp"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// mirror is GitHub's releases page, or a server with the same layout.
type mirror struct {
	base      *url.URL
	transport http.RoundTripper
	retry     transport.Retry
	cache     *cache.Cache
	offline   bool
	limits    limit.Limits
}

func newMirror(baseURL string, opts Options) (*mirror, error) {
	base, err := url.Parse(baseURL)
	if err != nil || base.Host == "" || (base.Scheme != "https" && base.Scheme != "http") {
		return nil, errorf("the base URL %s is no HTTP or HTTPS address", transport.Redact(baseURL)).
			Fix("name a mirror of %s, or give local files with --manifests", DefaultBaseURL)
	}
	rt, err := transport.New(transport.Options{Retry: opts.Retry})
	if err != nil {
		return nil, err
	}
	return &mirror{base: base, transport: rt, retry: opts.Retry, cache: opts.Cache, offline: opts.Offline, limits: opts.Limits}, nil
}

// show returns the address of a file, fit to print and to record.
func (m *mirror) show(name string) string { return transport.Redact(m.base.JoinPath(name).String()) }

// key names the cache record of a version: the tarball's checksum, or for
// Latest the version that it last stood for.
func (m *mirror) key(version string) string { return "flux-release " + m.show(version) }

// fetch returns a release, whose tarball has the checksum pin unless that is "".
func (m *mirror) fetch(ctx context.Context, asked, pin string) (*Release, error) {
	version, dir := asked, path.Join("download", asked)
	var err error
	if asked == Latest {
		if version, dir, err = m.latest(ctx); err != nil {
			return nil, err
		}
	}
	sum := pin
	if sum == "" {
		sum, _ = cache.Recall[string](m.cache, m.key(version))
	}
	tarball, err := m.cache.Read("sha256:" + sum)
	missed := errors.Is(err, cache.ErrMiss)
	if missed {
		tarball, err = m.download(ctx, version, dir, pin)
	}
	if err != nil {
		return nil, err
	}

	r := &Release{Version: version, URL: m.show(path.Join("download", version, tarballName)), SHA256: sumOf(tarball)}
	if r.Files, err = unpack(r.URL, tarball, m.limits); err != nil {
		return nil, err
	}
	if err := requireSeries(r.URL, r.Files, version); err != nil {
		return nil, err
	}

	if missed {
		_, err = m.cache.Put(bytes.NewReader(tarball))
	}
	// A pin is one project's word, and must not answer for others.
	if err == nil && missed && pin == "" {
		err = cache.Remember(m.cache, m.key(version), r.SHA256)
	}
	if err == nil && asked == Latest && !m.offline {
		err = cache.Remember(m.cache, m.key(Latest), version)
	}
	if err != nil {
		return nil, errorf("cannot cache Flux %s: %w", version, err).Fix("make room, or name another directory with --cache-dir")
	}
	return r, nil
}

// download returns the verified tarball in dir.
func (m *mirror) download(ctx context.Context, version, dir, pin string) ([]byte, error) {
	if m.offline {
		return nil, m.notCached(version)
	}
	name := path.Join(dir, tarballName)
	tarball, err := m.get(ctx, name, nil)
	if errors.Is(err, errNotFound) {
		return nil, errorf("there is no Flux release %s: %s was not found", version, m.show(name)).
			Fix("check the version, and that a mirror has it")
	} else if err != nil {
		return nil, err
	}
	if pin != "" {
		return tarball, verify(m.show(name), sumOf(tarball), pin, "its pin")
	}

	list := path.Join(dir, checksumsName(version))
	checksums, err := m.get(ctx, list, nil)
	if err != nil && !errors.Is(err, errNotFound) {
		return nil, err
	}
	want := listedSum(checksums)
	if want == "" {
		return nil, errorf("cannot verify Flux %s: %s is missing, or does not list %s", version, m.show(list), tarballName).
			Fix("copy the release's checksum file to the mirror, or give manifests that you trust with --manifests")
	}
	return tarball, verify(m.show(name), sumOf(tarball), want, checksumsName(version))
}

func (m *mirror) notCached(version string) error {
	return errorf("Flux %s from %s is not in the cache, and --offline forbids a download", version, m.show("")).
		Fix("run once without --offline, or give local files with --manifests")
}

var releasePathRE = regexp.MustCompile(`/(?:tag|download)/(v` + versionPattern + `)(?:/[^/]*)?$`)

// latest returns the newest version and the directory of its files. GitHub and
// its proxies name it in a redirect, and a file server in a directory listing.
// Neither needs a token or counts against the API's rate limit.
func (m *mirror) latest(ctx context.Context) (version, dir string, err error) {
	if m.offline {
		version, _ = cache.Recall[string](m.cache, m.key(Latest))
		if !versionRE.MatchString(version) {
			return "", "", m.notCached(Latest)
		}
		return version, path.Join("download", version), nil
	}
	named := func(to *url.URL) bool {
		if match := releasePathRE.FindStringSubmatch(to.Path); match != nil {
			version = match[1]
		}
		return version != ""
	}
	const latestDir = "latest/download/"
	// A mirror may deny any address that it does not serve, so one failure
	// counts only when no other way leads to the version.
	var failure error
	// Latest is asked twice: a page in place of its redirect may be a passing error.
	for _, name := range []string{Latest, latestDir + tarballName, latestDir, Latest} {
		body, err := m.get(ctx, name, named)
		switch listed := checksumsNameRE.FindAllSubmatch(body, -1); {
		case version != "":
			return version, path.Join("download", version), nil
		case name == latestDir && len(listed) > 0 && allSame(listed):
			return "v" + string(listed[0][1]), latestDir, nil
		case errors.Is(err, errDenied):
			failure = err
		case err != nil && !errors.Is(err, errNotFound):
			return "", "", err
		}
	}
	if failure != nil {
		return "", "", failure
	}
	return "", "", errorf("%s does not say which Flux release is the latest", m.show("")).
		Fix("give a version, as in --version v2.8.8")
}

func allSame(matches [][][]byte) bool {
	for _, match := range matches {
		if !bytes.Equal(match[0], matches[0][0]) {
			return false
		}
	}
	return true
}
