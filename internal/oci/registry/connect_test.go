package registry_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// startBothSchemes returns a client of a host that answers HTTPS only after it has
// answered HTTP. The test fails if HTTP gets more than one ping without credentials.
func startBothSchemes(t *testing.T) (c *registry.Client, secure *registrytest.Registry) {
	t.Helper()
	asked, answered := context.WithCancel(t.Context())
	plain := registrytest.Start(t, registrytest.WithHook(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") != "" {
			t.Error("credentials came in plain text")
		}
		next.ServeHTTP(w, r)
		answered()
	}))
	t.Cleanup(func() {
		if got := plain.Requests(); len(got) != 1 {
			t.Errorf("HTTP got %v, not the ping alone", got)
		}
	})
	secure = registrytest.Start(t, registrytest.TLS(), registrytest.BasicAuth("ci", "s3cret"))
	return registry.New(registry.Options{
		Hosts: map[string]registry.Host{registrytest.RemoteHost: {PlainHTTP: true, Credentials: "ci:s3cret"}},
		Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if strings.HasSuffix(addr, ":80") {
				return plain.Dial(ctx, network, addr)
			}
			<-asked.Done()
			return secure.Dial(ctx, network, addr)
		},
	}), secure
}

func TestEarlyPlainAnswerExcusesNoBadCertificate(t *testing.T) {
	c, _ := startBothSchemes(t)
	wantError(t, writeAndRead(t.Context(), c, latest(registrytest.RemoteHost, "app")), remote, "not trusted")
}

// A caFile would rule out the early ping, so the system's roots must hold the
// certificate. A process reads those once, so the test runs in one of its own.
func TestHTTPSWinsOverAnEarlyPlainAnswer(t *testing.T) {
	const alone = "FLUXPACK_TEST_ALONE"
	if runtime.GOOS != "linux" {
		t.Skip("NOT TESTED: SSL_CERT_FILE may not set this system's roots")
	}
	if os.Getenv(alone) == "" {
		t.Setenv(alone, "1")
		out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$").CombinedOutput()
		if err != nil || !strings.Contains(string(out), "--- PASS") {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	c, secure := startBothSchemes(t)
	t.Setenv("SSL_CERT_FILE", secure.CAFile)
	if err := writeAndRead(t.Context(), c, latest(registrytest.RemoteHost, "app")); err != nil {
		t.Fatal(err)
	}
	if secure.Writes() == 0 {
		t.Error("nothing was written over HTTPS")
	}
}

func TestRegistryThatStartsAfterTheEarlyPing(t *testing.T) {
	const host = registrytest.RemoteHost
	reg := registrytest.Start(t)
	down, start := context.WithCancel(t.Context())
	defer start()
	c := registry.New(registry.Options{
		Hosts: map[string]registry.Host{host: {PlainHTTP: true}}, Retry: transport.Retry{Attempts: 1},
		Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if strings.HasSuffix(addr, ":80") && down.Err() == nil {
				start()
				return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
			}
			<-down.Done()
			return reg.Dial(ctx, network, addr)
		},
	})
	if err := writeAndRead(t.Context(), c, latest(host, "app")); err != nil {
		t.Error(err)
	}
}

// closingListener closes each connection that starts with a TLS handshake, and gives no answer.
type closingListener struct {
	net.Listener
	probes atomic.Int32
}

type peekedConn struct {
	net.Conn
	io.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.Reader.Read(p) }

func (l *closingListener) Accept() (net.Conn, error) {
	const handshakeRecord = 0x16
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		r := bufio.NewReader(conn)
		if first, err := r.Peek(1); err == nil && first[0] != handshakeRecord {
			return peekedConn{conn, r}, nil
		}
		l.probes.Add(1)
		_ = conn.Close()
	}
}

func TestPlainServerThatClosesTheTLSProbe(t *testing.T) {
	reg := registrytest.Start(t)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: reg.Host}))
	listener := &closingListener{Listener: front.Listener}
	front.Listener = listener
	front.Start()
	defer front.Close()
	host := listener.Addr().String()
	if err := writeAndRead(t.Context(), registry.New(registry.Options{}), latest(host, "app")); err != nil || listener.probes.Load() != 1 {
		t.Errorf("after %d probes: %v", listener.probes.Load(), err)
	}

	// Under a name that is not loopback, plain HTTP still needs leave.
	reg.Reset()
	c := registry.New(registry.Options{
		Retry: transport.Retry{Attempts: 1},
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, host)
		},
	})
	wantError(t, writeAndRead(t.Context(), c, latest(registrytest.RemoteHost+":5000", "app")), remote, registrytest.RemoteHost)
	if got := reg.Requests(); len(got) > 0 {
		t.Errorf("%v went over plain HTTP", got)
	}
}
