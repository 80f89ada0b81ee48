package rig

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// Certificate is a self-signed certificate for loopback, in PEM files. It
// serves a server or a client, and is its own CA.
type Certificate struct{ CertFile, KeyFile string }

// NewCertificate makes a certificate that nothing trusts yet.
func (r *Rig) NewCertificate(t testing.TB) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: rand.Text()},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.ParseIP(loopback)},
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:        true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	g := r.newGroup(t)
	must(t, g.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))))
	must(t, g.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))))
	return Certificate{filepath.Join(g.dir, "cert.pem"), filepath.Join(g.dir, "key.pem")}
}

// Access is what a private registry demands. An empty field is not demanded.
type Access struct {
	User, Password string
	ClientCAFile   string
}

// NewPrivateRegistry starts a registry that speaks HTTPS, for one test.
func (r *Rig) NewPrivateRegistry(t testing.TB, own Certificate, access Access) *Registry {
	t.Helper()
	g, host := r.newGroup(t), freeAddress()
	must(t, g.write("registry.yaml", fmt.Sprintf(registryConfig, host)))
	env := []string{"REGISTRY_HTTP_TLS_CERTIFICATE=" + own.CertFile, "REGISTRY_HTTP_TLS_KEY=" + own.KeyFile}
	if access.ClientCAFile != "" {
		env = append(env, fmt.Sprintf("REGISTRY_HTTP_TLS_CLIENTCAS=[%q]", access.ClientCAFile))
	}
	if access.User != "" {
		hash, err := bcrypt.GenerateFromPassword([]byte(access.Password), bcrypt.MinCost)
		must(t, err)
		must(t, g.write("htpasswd", fmt.Sprintf("%s:%s\n", access.User, hash)))
		env = append(env, "REGISTRY_AUTH_HTPASSWD_REALM=e2e", "REGISTRY_AUTH_HTPASSWD_PATH=htpasswd")
	}
	p, err := g.start(t.Context(), server{
		program: "docker-registry",
		args:    []string{"serve", "registry.yaml"},
		env:     env,
		ready: func(ctx context.Context) error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", host)
			if err != nil {
				return err
			}
			return conn.Close()
		},
	})
	must(t, err)
	return &Registry{Host: host, process: p}
}
