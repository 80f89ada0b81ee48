// Package sourcetest makes sources for tests: Git repositories, served over HTTP
// and SSH, and stand-ins for S3, GCS and Azure.
// Servers listen on loopback and stop with the test.
package sourcetest

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

// Server is a running HTTP server. Close stops it before the test ends.
type Server struct {
	*httptest.Server
	// CAFile holds the certificate of a server that uses TLS.
	CAFile string
}

// Middleware goes in front of a server, to watch requests or to spoil answers.
type Middleware func(next http.Handler) http.Handler

func serve(t testing.TB, handler http.Handler, useTLS bool, wrap Middleware) *Server {
	t.Helper()
	if wrap != nil {
		handler = wrap(handler)
	}
	s := &Server{Server: httptest.NewUnstartedServer(handler)}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	if !useTLS {
		s.Start()
		return s
	}
	s.StartTLS()
	s.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
