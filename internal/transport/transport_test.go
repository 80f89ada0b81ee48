package transport

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
	"github.com/fluxpack/fluxpack/internal/report"
)

func writePEM(t *testing.T, kind string, der []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTLS(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) > 0 {
			_, _ = io.WriteString(w, "client certificate")
		}
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	certFile := writePEM(t, "CERTIFICATE", server.Certificate().Raw)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}

	if _, _, err := exchange(t.Context(), mustNew(t, Options{Retry: fast}), server.URL, nil); !IsUntrusted(err) || connections.Load() != 1 {
		t.Errorf("unknown CA: got %v after %d connections", err, connections.Load())
	}
	if _, text, err := exchange(t.Context(), mustNew(t, Options{CAFile: certFile}), server.URL, nil); err != nil || text != "" {
		t.Errorf("with the CA: got %q, %v", text, err)
	}
	mutual := mustNew(t, Options{CAFile: certFile, CertFile: certFile, KeyFile: writePEM(t, "PRIVATE KEY", key)})
	if _, text, err := exchange(t.Context(), mutual, server.URL, nil); err != nil || text != "client certificate" {
		t.Errorf("with a client certificate: got %q, %v", text, err)
	}
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	texttest.EachFile(t, string(both), func(t *testing.T, file string) {
		if _, text, err := exchange(t.Context(), mustNew(t, Options{CAFile: file, CertFile: file, KeyFile: file}), server.URL, nil); err != nil ||
			text != "client certificate" {
			t.Errorf("got %q, %v", text, err)
		}
	})
}

func TestBadTLSFiles(t *testing.T) {
	junk := writePEM(t, "JUNK", []byte("junk"))
	for want, opts := range map[string]Options{
		"cannot read the CA file": {CAFile: junk + ".missing"},
		"holds no certificate":    {CAFile: junk},
		"go together":             {CertFile: junk},
		"cannot load the client":  {CertFile: junk, KeyFile: junk},
	} {
		if _, err := New(opts); err == nil || !strings.Contains(err.Error(), want) || report.IsRemote(err) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWantsCertificate(t *testing.T) {
	// Over a pipe, no reset can overtake the server's alert.
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	ours, theirs := net.Pipe()
	defer ours.Close()
	strict := &tls.Config{Certificates: server.TLS.Certificates, ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true}
	go func() { _ = tls.Server(theirs, strict).HandshakeContext(t.Context()) }()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	_, err := tls.Client(ours, &tls.Config{RootCAs: roots, ServerName: "example.com"}).Read(make([]byte, 1))
	if !WantsCertificate(err) || WantsCertificate(io.EOF) {
		t.Errorf("the alert was %v", err)
	}
}

func TestIsPrivateIP(t *testing.T) {
	for host, want := range map[string]bool{
		"10.0.0.1": true, "127.0.0.2": true, "169.254.0.1": true, "0.0.0.0": true, "fe80::1%eth0": true, "::ffff:10.0.0.1": true,
		"2130706433": true, "0x7f.1": true, "203.0.113.1": false, "2001:db8::1": false, "minio": false, "10.example.com": false,
	} {
		if got := IsPrivateIP(host); got != want {
			t.Errorf("IsPrivateIP(%q) = %v", host, got)
		}
	}
}

func TestIsLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "LocalHost:5000": true, "reg.localhost": true, "127.0.0.1": true, "127.8.0.1:80": true,
		"[::1]": true, "[::1]:5000": true,
		"": false, "registry": false, "10.0.0.1:5000": false, "localhost.example.com": false, "127.0.0.1.example.com": false,
		"notlocalhost": false,
	} {
		if got := IsLoopback(host); got != want {
			t.Errorf("IsLoopback(%q) = %v", host, got)
		}
	}
}
