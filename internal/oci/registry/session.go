package registry

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/name"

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
	// challenges is the registry's last demand for a token, or nil while it has made none.
	challenges atomic.Pointer[[]string]
	// needsPatch says that the registry has taken by PATCH a blob that it refused in one PUT.
	needsPatch atomic.Bool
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
	return c.hosts.get(ctx, host, func() (*session, error) {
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
		if s.settings.Fallback != "" && found.isAnonymous() {
			found = findLogin(ctx, registry, s.settings.Fallback)
		}
		s.login.Store(found)
		return s, ctx.Err()
	})
}

// url addresses a path below /v2/.
func (s *session) url(path string) *url.URL {
	return &url.URL{Scheme: s.scheme, Host: s.registry.RegistryStr(), Path: "/v2/" + path}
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
	req = req.Clone(req.Context())
	next, err := s.route(req)
	if err == nil && req.GetBody != nil {
		req.Body, err = req.GetBody() // after a new token, the library sends a body that it has used up
	}
	if err != nil {
		return nil, sendError{req.URL, err}
	}
	opts := s.client.opts
	if opts.UserAgent != "" {
		req.Header.Set("User-Agent", opts.UserAgent)
	}
	resp, err := next.RoundTrip(req)
	if opts.Debug != nil {
		outcome := fmt.Sprint(transport.Scrub(err))
		if err == nil {
			outcome = fmt.Sprint(resp.StatusCode)
		}
		opts.Debug(fmt.Sprintf("%s %s %s", req.Method, transport.Redact(req.URL.String()), outcome))
	}
	if err != nil {
		return nil, sendError{req.URL, err}
	}
	return resp, nil
}

// route returns the transport with the TLS settings for req, or refuses the address that the registry has named.
func (s *session) route(req *http.Request) (http.RoundTripper, error) {
	c, to := s.client, req.URL
	settings, named := c.opts.Hosts[strings.ToLower(to.Host)]
	switch {
	case s.isOwn(to):
		settings = s.settings
		if s.scheme == "https" {
			to.Scheme = "https" // behind a proxy that ends TLS, a registry may call itself http://
		}
	case named:
	case to.Hostname() != s.url("").Hostname() && transport.IsPrivateIP(to.Hostname()):
		return nil, report.Remotef("registry %s points to the private address %s, which Flux does not follow either", s.host, to.Host).
			Fix("have the registry use a host name or, if you trust that address, add `registries: {%q: {}}` to the config", to.Host)
	default:
		settings = Host{CAFile: s.settings.CAFile, PlainHTTP: s.settings.PlainHTTP}
	}
	local := transport.IsLoopback(s.host) && transport.IsLoopback(to.Host)
	if to.Scheme == "http" && !settings.PlainHTTP && !local {
		return nil, report.Remotef("registry %s points to %s over plain HTTP", s.host, to.Host).Fix("%s", plainHTTPRemedy(to.Host))
	}
	files := tlsFiles{settings.CAFile, settings.CertFile, settings.KeyFile}
	return c.transports.get(req.Context(), files, func() (http.RoundTripper, error) {
		opts := transport.Options{CAFile: files.ca, CertFile: files.cert, KeyFile: files.key, Retry: c.opts.Retry, Dial: c.opts.Dial}
		opts.Kind = requestKind
		return transport.New(opts)
	})
}
