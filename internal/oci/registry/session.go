package registry

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// session is the connection to one registry.
type session struct {
	client *Client
	// host is the name that the user wrote. registry is where requests go,
	// which differs for docker.io.
	host     string
	registry name.Registry
	settings Host
	scheme   string

	// login is nil until the registry has been reached.
	login   atomic.Pointer[login]
	renewal renewal
	// bearer is the registry's token challenge, or nil while it has made none.
	bearer atomic.Pointer[ggcr.Challenge]
	// tokens is keyed by repository.
	tokens table[string, token]
}

// Connect reaches host and finds its credentials ahead of the first request,
// which reports any failure.
func (c *Client) Connect(ctx context.Context, host string) { _, _ = c.session(ctx, host) }

// session pings host on first use.
func (c *Client) session(ctx context.Context, host string) (*session, error) {
	if c.opts.Offline {
		return nil, hostWide(report.Errorf(report.RuleOffline, report.Place{}, "registry %s is needed, but --offline forbids the network", host).
			Fix("run without --offline"))
	}
	return c.hosts.at(host).get(ctx, func() (*session, error) {
		registry, err := name.NewRegistry(host, name.StrictValidation)
		if err != nil {
			return nil, report.Errorf(report.RuleReference, report.Place{}, "%q is not a registry host: %w", host, err)
		}
		s := &session{client: c, host: host, registry: registry, settings: c.opts.Hosts[host]}
		if err := s.connect(ctx); err != nil {
			return nil, hostWide(err)
		}
		if s.settings.Login != nil {
			return s, s.renew(ctx, nil)
		}
		found := findLogin(ctx, registry, s.settings.Credentials)
		if s.settings.Fallback != "" && found.AuthConfig == (authn.AuthConfig{}) {
			found = findLogin(ctx, registry, s.settings.Fallback)
		}
		s.login.Store(&found)
		return s, ctx.Err()
	})
}

// url addresses a path below /v2/.
func (s *session) url(path string) *url.URL {
	return &url.URL{Scheme: s.scheme, Host: s.registry.RegistryStr(), Path: "/v2/" + path}
}

// repository is the registry's own name for path.
func (s *session) repository(path string) string {
	return s.registry.Repo(path).RepositoryStr() // adds Docker Hub's library/
}

// isOwn reports whether u is on the registry itself, and so may see its credentials.
func (s *session) isOwn(u *url.URL) bool {
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	return strings.EqualFold(strings.TrimSuffix(u.Host, defaultPort), strings.TrimSuffix(s.registry.RegistryStr(), defaultPort))
}

type tlsFiles struct{ ca, cert, key string }

// RoundTrip carries everything sent on the registry's behalf, also to its
// token service and to the storage that it redirects to.
func (s *session) RoundTrip(req *http.Request) (*http.Response, error) {
	c, ctx := s.client, req.Context()
	req = req.Clone(ctx)
	settings, named := c.opts.Hosts[strings.ToLower(req.URL.Host)]
	switch {
	case s.isOwn(req.URL):
		settings = s.settings
		if s.scheme == "https" {
			// Behind a proxy that ends TLS, a registry may call itself http://.
			req.URL.Scheme = "https"
		}
	case !named:
		settings = Host{CAFile: s.settings.CAFile, PlainHTTP: s.settings.PlainHTTP}
	}
	local := transport.IsLoopback(s.host) && transport.IsLoopback(req.URL.Host)
	if req.URL.Scheme == "http" && !settings.PlainHTTP && !local {
		return nil, report.Remotef("registry %s points to %s over plain HTTP", s.host, req.URL.Host).Fix("%s", plainHTTPRemedy(req.URL.Host))
	}

	files := tlsFiles{settings.CAFile, settings.CertFile, settings.KeyFile}
	next, err := c.transports.at(files).get(ctx, func() (http.RoundTripper, error) {
		return transport.New(transport.Options{CAFile: files.ca, CertFile: files.cert, KeyFile: files.key, Retry: c.opts.Retry, Dial: c.opts.Dial})
	})
	if err != nil {
		return nil, err
	}
	if c.opts.UserAgent != "" {
		req.Header.Set("User-Agent", c.opts.UserAgent)
	}
	resp, err := next.RoundTrip(req)
	if c.opts.Debug != nil {
		outcome := fmt.Sprint(transport.Scrub(err))
		if err == nil {
			outcome = fmt.Sprint(resp.StatusCode)
		}
		c.opts.Debug(fmt.Sprintf("%s %s %s", req.Method, transport.Redact(req.URL.String()), outcome))
	}
	return resp, err
}
