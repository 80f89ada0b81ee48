package registry_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// TestMain hides the developer's own credentials.
func TestMain(m *testing.M) {
	for _, name := range []string{"HOME", "USERPROFILE", "DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		_ = os.Unsetenv(name)
	}
	m.Run()
}

var files = registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte("the files")}

// connect returns a client that reaches reg under any name, with settings for host.
func connect(reg *registrytest.Registry, host string, settings registry.Host) *registry.Client {
	return registry.New(registry.Options{
		Hosts: map[string]registry.Host{host: settings},
		Retry: transport.Retry{Backoff: time.Microsecond},
		Dial:  reg.Dial,
	})
}

func latest(host, path string) ociref.Ref {
	return ociref.Repository{Host: host, Path: path}.WithTag("latest")
}

const (
	remote = true
	local  = false
)

// wantError checks the kind of err, and that its message or remedy has each text.
func wantError(t *testing.T, err error, isRemote bool, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", texts)
	}
	var printed string
	for _, f := range report.Findings(err) {
		printed += f.Message + "; " + f.Remedy + "\n"
	}
	if report.IsRemote(err) != isRemote {
		t.Errorf("IsRemote = %v for %s", !isRemote, printed)
	}
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			t.Errorf("%s lacks %q", printed, text)
		}
	}
	if strings.Contains(printed, "s3cret") {
		t.Errorf("%s holds the secret", printed)
	}
}

func pathHas(part string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.Contains(r.URL.Path, part) }
}

// firstTime matches only the first request that matches.
func firstTime(matches func(*http.Request) bool) func(*http.Request) bool {
	var seen atomic.Bool
	return func(r *http.Request) bool { return matches(r) && !seen.Swap(true) }
}

func refuse(status int, code, message string) registrytest.Hook {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		registrytest.Refuse(w, status, code, message)
	}
}

// writeAndRead makes every kind of request.
func writeAndRead(ctx context.Context, c *registry.Client, ref ociref.Ref) error {
	const digest = "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a" // of {}
	blob := `{"mediaType": "` + registrytest.FluxConfig + `", "size": 2, "digest": "` + digest + `"}`
	if err := c.PutBlob(ctx, ref.Repository, digest, []byte("{}")); err != nil {
		return err
	}
	manifest := `{"schemaVersion": 2, "config": ` + blob + `, "layers": [` + blob + `]}`
	if err := c.PutManifest(ctx, ref, "application/vnd.oci.image.manifest.v1+json", []byte(manifest)); err != nil {
		return err
	}
	_, headErr := c.Head(ctx, ref)
	_, tagsErr := c.Tags(ctx, ref.Repository)
	_, contentErr := c.Content(ctx, ref, "")
	return errors.Join(headErr, tagsErr, contentErr)
}

func TestPlainHTTPNeedsLeave(t *testing.T) {
	reg := registrytest.Start(t, registrytest.BasicAuth("ci", "s3cret"))
	for _, host := range []string{registrytest.RemoteHost, "10.1.2.3:5000", "registry"} {
		reg.Reset()
		err := writeAndRead(t.Context(), connect(reg, host, registry.Host{Credentials: "ci:s3cret"}), latest(host, "app"))
		wantError(t, err, remote, "does not speak HTTPS", host, "plainHTTP: true")
		if got := reg.Requests(); len(got) > 0 {
			t.Errorf("%s got %v in plain text", host, got)
		}
		if err := writeAndRead(t.Context(), connect(reg, host, registry.Host{Credentials: "ci:s3cret", PlainHTTP: true}),
			latest(host, "app")); err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestPrivateCA(t *testing.T) {
	reg := registrytest.Start(t, registrytest.TLS(), registrytest.BearerAuth("ci", "s3cret"))
	const host = registrytest.RemoteHost
	for _, settings := range []registry.Host{{}, {PlainHTTP: true}} {
		wantError(t, writeAndRead(t.Context(), connect(reg, host, settings), latest(host, "app")), remote, "not trusted", "caFile")
	}
	trusting := registry.Host{CAFile: reg.CAFile, Credentials: "ci:s3cret"}
	wantError(t, writeAndRead(t.Context(), connect(reg, "other.example.com", trusting), latest(host, "app")), remote, "caFile")
	wantError(t, writeAndRead(t.Context(), connect(reg, host, registry.Host{CAFile: reg.CAFile + "x"}), latest(host, "app")), local, "CA file")
	if err := writeAndRead(t.Context(), connect(reg, host, trusting), latest(host, "app")); err != nil {
		t.Error(err)
	}
}

func TestFirstSegmentIsTheHost(t *testing.T) {
	for host, want := range map[string]string{
		"localhost": "localhost/v2/x/manifests/latest",
		"registry":  "registry/v2/x/manifests/latest",
		"docker.io": "index.docker.io/v2/library/x/manifests/latest",
	} {
		var got atomic.Value
		reg := registrytest.Start(t, registrytest.WithHook(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			got.Store(r.Host + r.URL.Path)
			next.ServeHTTP(w, r)
		}))
		_, err := connect(reg, host, registry.Host{PlainHTTP: host != "localhost"}).Manifest(t.Context(), latest(host, "x"))
		if !errors.Is(err, registry.ErrNotFound) || got.Load() != want {
			t.Errorf("%s: asked for %v (%v), want %s", host, got.Load(), err, want)
		}
	}
}

// On loopback, one try is a ping of each scheme.
func TestDeadHostIsTriedOnce(t *testing.T) {
	for host, most := range map[string]int32{registrytest.RemoteHost: 1, "localhost:5000": 2} {
		var dials atomic.Int32
		c := registry.New(registry.Options{Retry: transport.Retry{Attempts: 1}, Dial: func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
		}})
		for _, path := range []string{"a", "b", "c"} {
			_, err := c.Manifest(t.Context(), latest(host, path))
			wantError(t, err, remote, "cannot be reached", host)
		}
		if dials.Load() > most {
			t.Errorf("dialled %s %d times", host, dials.Load())
		}
	}
}

func TestRetriesDoNotMultiply(t *testing.T) {
	for _, path := range []string{"/manifests/", "/blobs/", registrytest.TokenPath} {
		reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"),
			registrytest.WithHook(registrytest.When(pathHas(path), registrytest.Unavailable)))
		err := writeAndRead(t.Context(), connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"}), latest(reg.Host, "app"))
		wantError(t, err, remote, "503")
		if got := strings.Count(fmt.Sprint(reg.Requests()), path); got != 6 {
			t.Errorf("%s was asked %d times, want 6", path, got)
		}
	}
}

func TestOffline(t *testing.T) {
	reg := registrytest.Start(t)
	_, err := registry.New(registry.Options{Offline: true}).Content(t.Context(), latest(reg.Host, "app"), "")
	wantError(t, err, local, "--offline")
	if got := reg.Requests(); len(got) > 0 {
		t.Errorf("sent %v", got)
	}
}

func TestCancellationIsNotRemembered(t *testing.T) {
	reg := registrytest.Start(t)
	reg.Publish("app", "latest", nil, files)
	c := connect(reg, reg.Host, registry.Host{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Manifest(ctx, latest(reg.Host, "app")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := c.Manifest(t.Context(), latest(reg.Host, "app")); err != nil {
		t.Error(err)
	}
}

func TestDebugAndUserAgent(t *testing.T) {
	strangers := registrytest.When(func(r *http.Request) bool { return r.UserAgent() != "fluxpack/test" },
		refuse(400, "UNSUPPORTED", "wrong agent"))
	reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"), registrytest.WithHook(strangers))
	var mu sync.Mutex
	var log strings.Builder
	c := registry.New(registry.Options{
		Hosts: map[string]registry.Host{reg.Host: {Credentials: "ci:s3cret"}}, UserAgent: "fluxpack/test",
		Debug: func(line string) {
			mu.Lock()
			defer mu.Unlock()
			log.WriteString(line + "\n")
		},
	})
	if err := writeAndRead(t.Context(), c, latest(reg.Host, "app")); err != nil {
		t.Fatal(err)
	}
	if got := log.String(); !strings.Contains(got, "PUT http://"+reg.Host+"/v2/app/manifests/latest 201\n") || strings.Contains(got, "?") {
		t.Errorf("logged:\n%s", got)
	}
}

func TestDroppedFirstConnectionSuggestsAClientCertificate(t *testing.T) {
	reg := registrytest.Start(t, registrytest.TLS(), registrytest.WithHook(registrytest.LoseAnswer))
	_, err := connect(reg, reg.Host, registry.Host{CAFile: reg.CAFile}).Manifest(t.Context(), latest(reg.Host, "app"))
	wantError(t, err, remote, "certFile")
}
