package scenario

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

type internetKey struct{}

// internet is all that a guide's commands can reach. They find it through HTTPS_PROXY and
// HTTP_PROXY, so a guide keeps the addresses that a reader would use.
type internet struct {
	// routes has an http.Handler for each HOST or HOST/PATH.
	routes sync.Map
}

// ServeHTTP passes a request to the longest route that matches it.
func (n *internet) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	for prefix := req.Host + req.URL.Path; prefix != ""; prefix = prefix[:max(strings.LastIndex(prefix, "/"), 0)] {
		if handler, ok := n.routes.Load(prefix); ok {
			http.StripPrefix(strings.TrimPrefix(prefix, req.Host), handler.(http.Handler)).ServeHTTP(w, req)
			return
		}
	}
	http.Error(w, "the guides' test has no server for "+req.Host, http.StatusNotFound)
}

func startInternet(env *testscript.Env) error {
	certificate, err := internetCertificate()
	if err != nil {
		return err
	}
	n := new(internet)
	secure := httptest.NewUnstartedServer(n)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	env.Defer(secure.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodConnect {
			tunnel(w, req, secure.Listener.Addr().String())
		} else {
			n.ServeHTTP(w, req)
		}
	}))
	env.Defer(proxy.Close)

	caFile := filepath.Join(env.T().(testing.TB).TempDir(), "ca.pem")
	env.Values[internetKey{}] = n
	env.Vars = append(env.Vars, "HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL, "http_proxy="+proxy.URL,
		"SSL_CERT_FILE="+caFile, "GIT_SSL_CAINFO="+caFile)
	return os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), 0o600)
}

// tunnel answers a CONNECT with a connection to address, whichever host it names.
func tunnel(w http.ResponseWriter, req *http.Request, address string) {
	server, err := new(net.Dialer).DialContext(req.Context(), "tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = server.Close() }()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	_, _ = io.Copy(server, client)
}

func internetCertificate() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "guides"},
		DNSNames:  []string{"*.example.com", "github.com", "ghcr.io"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// host HOST[/PATH] URL makes a server that the script has started answer at that address.
func cmdHost(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "host HOST[/PATH] URL")
	target, err := url.Parse(args[1])
	ts.Check(err)
	ts.Value(internetKey{}).(*internet).routes.Store(args[0], httputil.NewSingleHostReverseProxy(target))
}

// githost HOST serves Git there, with no login. A repository is made by the first push to it.
func cmdGitHost(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "githost HOST")
	t := stateOf(ts).t
	root := t.TempDir()
	create := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Query().Get("service") == "git-receive-pack" {
				name := strings.TrimSuffix(strings.TrimSuffix(req.URL.Path, "/info/refs"), ".git")
				repo := sourcetest.InitRepo(t, filepath.Join(root, name+".git"))
				repo.Git("config", "http.receivepack", "true")
				repo.Git("config", "receive.denyCurrentBranch", "ignore")
			}
			next.ServeHTTP(w, req)
		})
	}
	cmdHost(ts, false, []string{args[0], sourcetest.StartGit(t, sourcetest.GitOptions{Root: root, Wrap: create}).URL})
}
