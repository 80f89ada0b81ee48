package e2e_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// serveEnterprise stands in for a GitHub Enterprise Server in private mode. Its web pages
// want a session, its API wants job-token, and its files are on another server, which must not get that.
func serveEnterprise(t *testing.T) *httptest.Server {
	t.Helper()
	files := releaseFiles(t)
	names := slices.Sorted(maps.Keys(files))
	storage := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(t, "the login sent to the storage", r.Header.Get("Authorization"), "")
		_, _ = io.WriteString(w, files[r.URL.Path[1:]])
	}))
	t.Cleanup(storage.Close)

	const releases = "/api/v3/repos/platform/fluxpack/releases/"
	api := http.NewServeMux()
	api.HandleFunc(releases+"tags/{tag}", func(w http.ResponseWriter, r *http.Request) {
		var assets []string
		for id, name := range names {
			if strings.Contains(name, "/"+r.PathValue("tag")+"/") {
				const asset = `{"url": "https://%s%sassets/%d", "id": %[3]d,` + "\n" + ` "name": %q, "uploader": {"url": "u/1"}}`
				assets = append(assets, fmt.Sprintf(asset, r.Host, releases, id, path.Base(name)))
			}
		}
		notes, _ := json.Marshal(strings.Join(assets, ","))
		_, _ = fmt.Fprintf(w, `{"name": "A release", "body": %s, "assets": [%s]}`, notes, strings.Join(assets, ","))
	})
	api.HandleFunc(releases+"assets/{id}", func(w http.ResponseWriter, r *http.Request) {
		equal(t, "the type asked for", r.Header.Get("Accept"), "application/octet-stream")
		id, _ := strconv.Atoi(r.PathValue("id"))
		http.Redirect(w, r, storage.URL+"/"+names[id], http.StatusFound)
	})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/login":
			_, _ = io.WriteString(w, "<html>Sign in</html>\n")
		case !strings.HasPrefix(r.URL.Path, "/api/"):
			equal(t, "the login sent to a web page", r.Header.Get("Authorization"), "")
			http.Redirect(w, r, "/login", http.StatusFound)
		case r.Header.Get("Authorization") != "Bearer job-token":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			api.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestActionOnEnterpriseServer(t *testing.T) {
	t.Parallel()
	server := serveEnterprise(t)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	w := env.NewWorkspace(t, rig.Files{"ca.pem": string(ca)})
	const downloaded, built, mismatch = "Downloaded fluxpack 1.0.0", "built from the same tag", "does not match its checksum"
	for variables, want := range map[string]string{
		"":                           downloaded,
		"FLUXPACK_INPUT_TOKEN=":      built,
		"FLUXPACK_INPUT_TOKEN=wrong": built,
		"FLUXPACK_ACTION_REF=v2.0.0": built,
		"FLUXPACK_ACTION_REF=v1.0.1": mismatch,
		"FLUXPACK_RELEASES_URL=" + server.URL + "/mirror":    built,
		"FLUXPACK_INPUT_TOKEN= FLUXPACK_INPUT_VERSION=1.0.0": "that token can read it",
	} {
		log, succeeded := install(t, append([]string{
			"CURL_CA_BUNDLE=" + w.Path("ca.pem"), "GITHUB_SERVER_URL=" + server.URL, "GITHUB_API_URL=" + server.URL + "/api/v3",
			"FLUXPACK_ACTION_REPOSITORY=platform/fluxpack", "FLUXPACK_ACTION_REF=v1.0.0", "FLUXPACK_INPUT_TOKEN=job-token",
		}, strings.Fields(variables)...)...)
		isRight := succeeded == (want == downloaded) && strings.Contains(log, want) && strings.Contains(log, mismatch) == (want == mismatch)
		if !isRight || !strings.Contains(log, "login page") || strings.Contains(log, "job-token") {
			t.Errorf("with %q, want %q:\n%s", variables, want, log)
		}
	}
}
