package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync"

	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// connect settles the scheme and learns how the registry wants its clients to log in.
func (s *session) connect(ctx context.Context) error {
	pingPlain, abandon := s.preparePlainPing(ctx)
	defer abandon()
	probe, stop := s.untilProvedPlain(ctx, pingPlain)
	defer stop()
	answer, err := s.ping(probe, "https")
	if err != nil && ctx.Err() == nil && (probe.Err() != nil || s.mayFallBack(err)) {
		reached := !transport.IsUnreachable(err)
		s.scheme = "http"
		// The early ping may have given up on a registry that has started since.
		if answer, err = pingPlain(); reached && transport.IsUnreachable(err) {
			answer, err = s.ping(ctx, "http")
		}
	}
	if err != nil {
		return s.explain(ctx, err)
	}
	if s.isOwn(answer.Request.URL) {
		s.scheme = answer.Request.URL.Scheme // port 80 may have redirected to HTTPS
	}
	switch answer.StatusCode {
	case http.StatusOK, http.StatusUnauthorized:
		s.noteChallenge(answer.Response)
		return nil
	case http.StatusNotFound:
		return report.Remotef("%s is not an OCI registry: it has no /v2/ endpoint", s.host).Fix("check the host and port")
	}
	return s.refusal("connect", answer.refusal)
}

// pong is the answer to a ping, read and closed.
type pong struct {
	*http.Response
	refusal *ggcr.Error
}

func (s *session) ping(ctx context.Context, scheme string) (pong, error) {
	s.scheme = scheme
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url("").String(), nil)
	if err != nil {
		return pong{}, err
	}
	client := http.Client{Transport: s, CheckRedirect: checkRedirect}
	resp, err := client.Do(req) //nolint:bodyclose // Drain closes it
	if err != nil {
		return pong{}, err
	}
	defer transport.Drain(resp)
	return pong{resp, readAnswer(resp)}, nil
}

// preparePlainPing returns the ping over HTTP, whose answer counts only once HTTPS
// has failed. Where that failure is to be expected the ping starts now, which saves
// two round trips. It carries no credentials.
func (s *session) preparePlainPing(ctx context.Context) (ping func() (pong, error), abandon func()) {
	ctx, cancel := context.WithCancel(ctx)
	twin := &session{client: s.client, host: s.host, registry: s.registry, settings: s.settings}
	ping = sync.OnceValues(func() (pong, error) { return twin.ping(ctx, "http") })
	var early sync.WaitGroup
	if s.allowsPlain() && s.settings.CAFile == "" && s.settings.CertFile == "" {
		early.Go(func() { _, _ = ping() })
	}
	return ping, func() {
		cancel()
		early.Wait()
	}
}

// untilProvedPlain returns a context that ends when a port has broken off the TLS handshake and answers as a registry
// over HTTP. Some plain servers close a connection that they cannot read, which by itself looks like a passing fault.
func (s *session) untilProvedPlain(ctx context.Context, pingPlain func() (pong, error)) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if !s.allowsPlain() || s.url("").Port() == "" {
		return ctx, cancel
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{TLSHandshakeDone: func(_ tls.ConnectionState, err error) {
		if err == nil || transport.IsNotTLS(err) || transport.IsUntrusted(err) || transport.WantsCertificate(err) {
			return
		}
		answer, err := pingPlain()
		if err == nil && (answer.StatusCode == http.StatusOK || answer.StatusCode == http.StatusUnauthorized) {
			cancel()
		}
	}}), cancel
}

func (s *session) allowsPlain() bool { return s.settings.PlainHTTP || transport.IsLoopback(s.host) }

// mayFallBack reports whether a failure of HTTPS is a reason to try HTTP. A
// certificate that fails verification never is.
func (s *session) mayFallBack(err error) bool {
	if _, ours := errors.AsType[*report.Error](err); ours || transport.IsUntrusted(err) {
		return false
	}
	switch {
	case !s.allowsPlain():
		return false
	case transport.IsUnreachable(err):
		return s.url("").Port() == "" // HTTP has another default port
	}
	return transport.IsNotTLS(err) || s.settings.PlainHTTP
}
