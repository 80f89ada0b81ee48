package registry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/transport"
)

func isMethod(method string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method == method }
}

func putBlob(t *testing.T, c *registry.Client, repo ociref.Repository, data string) error {
	t.Helper()
	return c.PutBlob(t.Context(), repo, ociref.DigestOf([]byte(data)), []byte(data))
}

// methods returns those of the requests since the last call.
func methods(reg *registrytest.Registry) string {
	var all []string
	for _, r := range reg.Requests() {
		all = append(all, r.Method)
	}
	reg.Reset()
	return strings.Join(all, " ")
}

func putsBytes(r *http.Request) bool {
	return r.Method == http.MethodPut && pathHas("/uploads/")(r) && r.ContentLength != 0
}

func TestUploadThatNeedsPatch(t *testing.T) {
	for name, hook := range map[string]registrytest.Hook{
		"bad request":     refuse(400, "BLOB_UPLOAD_INVALID", "send the bytes by PATCH"),
		"not allowed":     refuse(405, "UNSUPPORTED", "no"),
		"not implemented": refuse(501, "UNSUPPORTED", "no"),
		"bytes ignored": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Body, r.ContentLength = http.NoBody, 0
			next.ServeHTTP(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"), registrytest.WithHook(registrytest.When(putsBytes, hook)))
			c := connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"})
			if err := writeAndRead(t.Context(), c, latest(reg.Host, "app")); err != nil {
				t.Fatal(err)
			}
			reg.Reset()
			err := putBlob(t, c, reg.Repository("app"), "the next blob")
			if got := methods(reg); err != nil || got != "HEAD POST PATCH PUT" {
				t.Errorf("the next blob took %s: %v", got, err)
			}
		})
	}
}

func TestLostUploadDoesNotSlowTheNext(t *testing.T) {
	lost := registrytest.When(firstTime(isMethod(http.MethodPut)), refuse(404, "BLOB_UPLOAD_UNKNOWN", "no such upload"))
	reg := registrytest.Start(t, registrytest.WithHook(lost))
	c := connect(reg, "", registry.Host{})
	if err := putBlob(t, c, reg.Repository("app"), "one"); err != nil {
		t.Fatal(err)
	}
	reg.Reset()
	err := putBlob(t, c, reg.Repository("app"), "two")
	if got := methods(reg); err != nil || got != "POST PUT" {
		t.Errorf("the next blob took %s: %v", got, err)
	}
}

func TestRedirectToARegistryWithItsOwnChallenge(t *testing.T) {
	// The account with no name lets anonymous clients have a token.
	backend := registrytest.Start(t, registrytest.BearerAuth("", ""))
	backend.Publish("app", "latest", nil, files)
	front := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"))
	var frontToken atomic.Value
	front.SetHook(registrytest.When(pathHas("/app/"), func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		frontToken.Store(r.Header.Get("Authorization"))
		http.Redirect(w, r, "http://"+backend.Host+r.URL.Path, http.StatusTemporaryRedirect)
	}))
	backend.SetHook(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, _, hasPassword := r.BasicAuth(); hasPassword || r.Header.Get("Authorization") == frontToken.Load() {
			t.Errorf("%s got the first registry's credentials", r.URL.Path)
		}
		next.ServeHTTP(w, r)
	})
	c := registry.New(registry.Options{Hosts: map[string]registry.Host{front.Host: {Credentials: "ci:s3cret"}}})
	if got, err := c.Content(t.Context(), latest(front.Host, "app"), ""); err != nil || !slices.Equal(got.Data, files.Data) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// Whatever address the client asks for, its connection goes to the test's registry on loopback.
func TestPrivateAddressIsRefused(t *testing.T) {
	const host = registrytest.RemoteHost
	for _, private := range []string{"10.1.2.3:9000", "127.0.0.1:9000", "[fd00::1]:9000", "[::ffff:10.1.2.3]:9000", "0x0a.1:9000"} {
		for way, status := range map[string]int{"redirect": http.StatusTemporaryRedirect, "upload address": http.StatusAccepted} {
			t.Run(way+" "+private, func(t *testing.T) {
				startsUpload := func(r *http.Request) bool { return r.Host == host && r.Method == http.MethodPost }
				reg := registrytest.Start(t, registrytest.WithHook(registrytest.When(startsUpload,
					func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
						to := "http://" + private + r.URL.Path
						if status == http.StatusAccepted {
							to += "1"
						}
						w.Header().Set("Location", to+"?signature=s3cret")
						w.WriteHeader(status)
					})))
				var followed atomic.Bool
				dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
					followed.CompareAndSwap(false, addr == private)
					return reg.Dial(ctx, network, addr)
				}
				hosts := map[string]registry.Host{host: {PlainHTTP: true}}
				err := writeAndRead(t.Context(), registry.New(registry.Options{Hosts: hosts, Dial: dial}), latest(host, "app"))
				wantError(t, err, remote, "private address "+private, "registries:")
				if followed.Load() {
					t.Error("the client asked for a connection to it")
				}

				hosts[private] = registry.Host{PlainHTTP: true}
				err = writeAndRead(t.Context(), registry.New(registry.Options{Hosts: hosts, Dial: dial}), latest(host, "app"))
				if err != nil || !followed.Load() {
					t.Errorf("with the address in the config: followed is %t, %v", followed.Load(), err)
				}
			})
		}
	}
}

// ACR lists tags only for a token with the action metadata_read.
func TestScopeThatAChallengeAsksForIsAdded(t *testing.T) {
	const scope = "repository:app:metadata_read"
	reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"))
	reg.SetHook(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case slices.Contains(r.URL.Query()["scope"], scope):
			_, _ = io.WriteString(w, `{"access_token": "for-metadata"}`)
		case !pathHas("/tags/")(r):
			next.ServeHTTP(w, r)
		case r.Header.Get("Authorization") == "Bearer for-metadata":
			_, _ = io.WriteString(w, `{"tags": ["v1"]}`)
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",scope=%q`, r.Host, scope))
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	got, err := connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"}).Tags(t.Context(), reg.Repository("app"))
	if err != nil || !slices.Equal(got, []string{"v1"}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTokenServiceOnAnotherPort(t *testing.T) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "s3cret" && transport.IsLoopback(r.Host) {
			_, _ = io.WriteString(w, `{"token": "granted"}`)
		}
	}))
	defer tokens.Close()
	lacksToken := func(r *http.Request) bool { return r.Header.Get("Authorization") != "Bearer granted" }
	challenge := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/jwt/auth"`, tokens.URL))
		w.WriteHeader(http.StatusUnauthorized)
	}
	reg := registrytest.Start(t, registrytest.WithHook(registrytest.When(lacksToken, challenge)))
	c := registry.New(registry.Options{Hosts: map[string]registry.Host{reg.Host: {Credentials: "ci:s3cret"}}})
	if err := writeAndRead(t.Context(), c, latest(reg.Host, "app")); err != nil {
		t.Error(err)
	}
}

// registrytest's token service, like some real ones, reads only the first scope.
func TestWriteAfterATokenWasRenewedForARead(t *testing.T) {
	reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"))
	c, ref := connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"}), latest(reg.Host, "app")
	if err := writeAndRead(t.Context(), c, ref); err != nil {
		t.Fatal(err)
	}
	reg.ExpireTokens()
	_, err := c.Head(t.Context(), ref)
	if err = errors.Join(err, putBlob(t, c, ref.Repository, "more")); err != nil {
		t.Error(err)
	}
}

func TestWritingAReferrerTakesOneRequest(t *testing.T) {
	const index = "application/vnd.oci.image.index.v1+json"
	reg := registrytest.Start(t)
	c := connect(reg, "", registry.Host{})
	c.Connect(t.Context(), reg.Host)
	reg.Reset()
	raw := fmt.Appendf(nil, `{"schemaVersion": 2, "manifests": [], "subject": {"digest": %q}}`, reg.Publish("app", "v1", nil, files))
	err := c.PutManifest(t.Context(), reg.Repository("app").WithDigest(ociref.DigestOf(raw)), index, raw)
	if got := methods(reg); err != nil || got != "PUT" {
		t.Errorf("it took %s: %v", got, err)
	}
}
