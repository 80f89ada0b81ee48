package registry_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

func dockerConfig(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DOCKER_CONFIG", dir)
	return dir
}

func TestLogin(t *testing.T) {
	for name, auth := range map[string]func(user, password string) registrytest.Option{"basic": registrytest.BasicAuth,
		"bearer": registrytest.BearerAuth} {
		t.Run(name, func(t *testing.T) {
			reg := registrytest.Start(t, auth("ci", "s3cret:1"), registrytest.Reader("viewer", "s3cret"))
			as := func(host, credentials string) error {
				return writeAndRead(t.Context(), connect(reg, host, registry.Host{Credentials: credentials}), latest(reg.Host, "app"))
			}
			wantError(t, as(reg.Host, ""), remote, "401", "docker login "+reg.Host)
			wantError(t, as("other.example.com", "ci:s3cret:1"), remote, "no credentials were found")
			wantError(t, as(reg.Host, "ci:s3cret:2"), remote, "401", "are current")
			wantError(t, as(reg.Host, "viewer:s3cret"), remote, "403", "this account cannot push")
			if err := as(reg.Host, "ci:s3cret:1"); err != nil {
				t.Error(err)
			}
			dockerConfig(t, fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, reg.Host, base64.StdEncoding.EncodeToString([]byte("ci:s3cret:1"))))
			if err := as(reg.Host, ""); err != nil {
				t.Errorf("with Docker's credentials: %v", err)
			}
		})
	}
}

func TestBareToken(t *testing.T) {
	lacksToken := func(r *http.Request) bool { return r.Header.Get("Authorization") != "Bearer s3cret" }
	reg := registrytest.Start(t, registrytest.WithHook(registrytest.When(lacksToken, refuse(401, "UNAUTHORIZED", "no"))))
	if err := writeAndRead(t.Context(), connect(reg, reg.Host, registry.Host{Credentials: "s3cret"}), latest(reg.Host, "app")); err != nil {
		t.Error(err)
	}
}

func TestCredentialHelperRunsOncePerHost(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a shell script")
	}
	reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"))
	dir := dockerConfig(t, `{"credsStore": "test"}`)
	script := "#!/bin/sh\necho run >>\"$DOCKER_CONFIG/runs\"\necho '{\"Username\": \"ci\", \"Secret\": \"s3cret\"}'\n"
	if err := os.WriteFile(filepath.Join(dir, "docker-credential-test"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	c := connect(reg, reg.Host, registry.Host{})
	for _, path := range []string{"a", "b", "c"} {
		if err := writeAndRead(t.Context(), c, latest(reg.Host, path)); err != nil {
			t.Fatal(err)
		}
	}
	if runs, err := os.ReadFile(filepath.Join(dir, "runs")); string(runs) != "run\n" {
		t.Errorf("runs: %q, %v", runs, err)
	}
}

func TestBrokenDockerConfigMattersOnlyWhenDenied(t *testing.T) {
	dockerConfig(t, `{"credsStore": "not-installed"}`)
	open, closed := registrytest.Start(t), registrytest.Start(t, registrytest.BasicAuth("ci", "s3cret"))
	if err := writeAndRead(t.Context(), connect(open, "", registry.Host{}), latest(open.Host, "app")); err != nil {
		t.Error(err)
	}
	wantError(t, writeAndRead(t.Context(), connect(closed, "", registry.Host{}), latest(closed.Host, "app")),
		remote, "docker-credential-not-installed")
}

func TestExpiredTokenIsRenewed(t *testing.T) {
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodHead} {
		reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"))
		reg.SetHook(registrytest.When(firstTime(func(r *http.Request) bool { return r.Method == method }),
			func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				reg.ExpireTokens()
				next.ServeHTTP(w, r)
			}))
		err := writeAndRead(t.Context(), connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"}), latest(reg.Host, "app"))
		if tokens := strings.Count(fmt.Sprint(reg.Requests()), registrytest.TokenPath); err != nil || tokens != 2 {
			t.Errorf("expiry at %s: %v, with %d tokens", method, err, tokens)
		}
	}
}

func TestChallengeAfterAnOpenPing(t *testing.T) {
	isPing := func(r *http.Request) bool { return r.URL.Path == "/v2/" }
	reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"),
		registrytest.WithHook(registrytest.When(isPing, func(http.ResponseWriter, *http.Request, http.Handler) {})))
	if err := writeAndRead(t.Context(), connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"}), latest(reg.Host, "app")); err != nil {
		t.Error(err)
	}
}

func TestBadTokenService(t *testing.T) {
	for want, hook := range map[string]registrytest.Hook{
		"404": refuse(404, "NOT_FOUND", "no such page"),
		"no usable token": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = io.WriteString(w, `{"refresh_token": "s3cret"}`)
		},
		"bad password ***": refuse(401, "UNAUTHORIZED", "bad password s3cret\x1b[2J"),
	} {
		reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"),
			registrytest.WithHook(registrytest.When(pathHas(registrytest.TokenPath), hook)))
		_, err := connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"}).Manifest(t.Context(), latest(reg.Host, "app"))
		wantError(t, err, remote, want)
		if errors.Is(err, registry.ErrNotFound) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("got %q", err)
		}
	}
}

func redirectBlobs(to string) registrytest.Option {
	return registrytest.WithHook(registrytest.When(pathHas("/blobs/"), func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, to+"/blob?signature=s3cret", http.StatusTemporaryRedirect)
	}))
}

func TestStorageGetsNoCredentials(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "" {
			t.Errorf("the storage got %q", got)
		}
		_, _ = w.Write(files.Data)
	}))
	defer storage.Close()
	reg := registrytest.Start(t, registrytest.BasicAuth("ci", "s3cret"), redirectBlobs(storage.URL))
	reg.Publish("app", "latest", nil, files)
	c := registry.New(registry.Options{Hosts: map[string]registry.Host{reg.Host: {Credentials: "ci:s3cret"}}})
	if _, err := c.Content(t.Context(), latest(reg.Host, "app"), ""); err != nil {
		t.Error(err)
	}
}

func TestRedirectToPlainHTTPIsRefused(t *testing.T) {
	reg := registrytest.Start(t, registrytest.TLS(), redirectBlobs("http://storage.example.com"))
	reg.Publish("app", "latest", nil, files)
	_, err := connect(reg, registrytest.RemoteHost, registry.Host{CAFile: reg.CAFile}).Content(t.Context(),
		latest(registrytest.RemoteHost, "app"), "")
	wantError(t, err, remote, "storage.example.com over plain HTTP", "plainHTTP")
}
