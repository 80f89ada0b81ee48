// Package transport is the one HTTP transport for registries, Git servers,
// buckets and downloads. It retries what is worth retrying, keeps to a host's rate limits
// and ends transfers that stop moving, so that callers neither hang nor retry requests themselves.
package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	dialTimeout = 10 * time.Second
	// idlePerHost exceeds the number of workers of any stage, so that none of
	// them pays for a second handshake.
	idlePerHost = 64
)

// DialFunc opens a connection, as net.Dialer.DialContext does.
type DialFunc func(ctx context.Context, network, addr string) (net.Conn, error)

// Options configures a transport. The zero value gives the defaults.
type Options struct {
	// CAFile holds PEM certificates that are trusted beside the system's.
	CAFile string
	// CertFile and KeyFile hold a PEM client certificate and its key.
	CertFile, KeyFile string
	Retry             Retry
	// Dial replaces the network, and with it the environment's proxies.
	Dial DialFunc
	// Kind names the class of requests that a host may put under one rate limit. The default is the method.
	Kind func(*http.Request) string
}

// New returns a transport that is safe for concurrent use.
//
// It repeats requests of any method, so every request must be harmless when it
// arrives twice. One with a body is repeated only if it has GetBody.
func New(opts Options) (http.RoundTripper, error) {
	tlsConfig, err := loadTLS(opts)
	if err != nil {
		return nil, err
	}
	retry := opts.Retry.withDefaults()
	base := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: retry.Stall,
		ForceAttemptHTTP2:   true,
		// Without pings, a retry would be sent down the same dead connection.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 10 * time.Second},
		MaxIdleConnsPerHost: idlePerHost,
		IdleConnTimeout:     90 * time.Second,
		// Checksums are of the stored bytes, which net/http would otherwise
		// unpack when a server labels a .tar.gz with Content-Encoding.
		DisableCompression: true,
	}
	if opts.Dial != nil {
		base.Proxy, base.DialContext = nil, opts.Dial
	}
	return &retrier{policy: retry, kind: opts.Kind, next: &watchdog{limit: retry.Stall, next: base}}, nil
}

func loadTLS(opts Options) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if opts.CAFile != "" {
		pem, err := textfile.Read(os.ReadFile(opts.CAFile))
		if err != nil {
			return nil, report.Errorf(report.RuleTLS, report.Place{}, "cannot read the CA file: %w", err).Fix("correct the path in caFile")
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool() // a system without roots still has this file
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, report.Errorf(report.RuleTLS, report.Place{}, "the CA file %s holds no certificate", opts.CAFile).
				Fix("point caFile at a PEM file with a BEGIN CERTIFICATE line")
		}
	}
	if (opts.CertFile == "") != (opts.KeyFile == "") {
		return nil, report.Errorf(report.RuleTLS, report.Place{}, "a client certificate and its key go together").
			Fix("set both certFile and keyFile")
	}
	if opts.CertFile != "" {
		pair, err := loadKeyPair(opts.CertFile, opts.KeyFile)
		if err != nil {
			return nil, report.Errorf(report.RuleTLS, report.Place{}, "cannot load the client certificate %s: %w", opts.CertFile, err).
				Fix("point certFile and keyFile at a matching pair of PEM files")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func loadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := textfile.Read(os.ReadFile(certFile))
	key, keyErr := textfile.Read(os.ReadFile(keyFile))
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

// IsLoopback reports whether a host, with or without a port, names this
// machine. It goes by the spelling and resolves nothing.
func IsLoopback(hostport string) bool {
	host, _, err := net.SplitHostPort(hostport)
	if err != nil {
		host = strings.Trim(hostport, "[]")
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback()
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// numericHostRE matches the old spellings of an IPv4 address, such as 0x7f.1, which a proxy may still resolve.
var numericHostRE = regexp.MustCompile(`(?i)^((0x[0-9a-f]*|\d+)\.?){1,4}$`)

// IsPrivateIP reports whether a host without a port is an IP address that may lead to
// this machine or into its network. It goes by the spelling and resolves nothing.
func IsPrivateIP(hostname string) bool {
	addr, err := netip.ParseAddr(hostname)
	if err != nil {
		return numericHostRE.MatchString(hostname)
	}
	addr = addr.Unmap()
	return addr.IsPrivate() || !addr.IsGlobalUnicast()
}

// WantsCertificate reports whether err is a server's demand for a client certificate that it trusts.
func WantsCertificate(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	if !ok || op.Op != "remote error" {
		return false
	}
	// crypto/tls does not export the type of an alert that it has received.
	const badCertificate, certificateRequired = tls.AlertError(42), tls.AlertError(116)
	return op.Err.Error() == badCertificate.Error() || op.Err.Error() == certificateRequired.Error()
}

// IsUntrusted reports whether err says that a server's certificate failed verification.
func IsUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

// IsNotTLS reports whether err says that a server answered HTTPS in plain text.
func IsNotTLS(err error) bool {
	_, ok := errors.AsType[tls.RecordHeaderError](err)
	return ok || errors.Is(err, http.ErrSchemeMismatch)
}

// IsUnreachable reports whether err says that no connection could be opened.
func IsUnreachable(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}
