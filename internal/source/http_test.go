package source_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// serveFile answers every path with body, and counts the requests.
func serveFile(t *testing.T, body []byte, encoding string) (*httptest.Server, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, password, _ := r.BasicAuth()
		switch {
		case strings.Contains(r.URL.Path, "absent"):
			http.NotFound(w, r)
		case strings.Contains(r.URL.Path, "private") && password != rightSecret:
			http.Error(w, "not "+password, http.StatusUnauthorized)
		default:
			w.Header().Set("Content-Encoding", encoding)
			_, _ = w.Write(body)
		}
	}))
	t.Cleanup(server.Close)
	return server, &requests
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func gzipped(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

// wantNotCached fetches a pin offline, from an empty cache.
func wantNotCached(t *testing.T, lines ...string) {
	t.Helper()
	opts := options(t)
	opts.Offline, opts.Getenv = true, os.Getenv
	_, d, err := source.NewDriver(parse(t, lines...), opts)
	must(t, err)
	if _, err := d.Fetch(t.Context(), driver.Pin{Digest: "sha256:" + checksum(nil)}); !errors.Is(err, driver.ErrNotCached) {
		t.Errorf("offline with an empty cache: %v", err)
	}
}

func TestHTTPContent(t *testing.T) {
	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	entry, err := w.Create("dir/a.yaml")
	must(t, err)
	text, unpacked := []byte("a: 1\n"), files{"dir/a.yaml": {Data: "a: 1\n"}}
	_, err = entry.Write(text)
	must(t, errors.Join(err, w.Close()))
	tarball := layer(t, "", unpacked).Data

	for _, c := range []struct {
		path, encoding string
		file, sent     []byte
		want           files
	}{
		{"/v1/my%20app.yaml", "", text, text, files{"my app.yaml": {Data: string(text)}}},
		{"/a.yaml", "gzip", text, gzipped(t, text), files{"a.yaml": {Data: string(text)}}},
		{"/a.zip", "", zipped.Bytes(), zipped.Bytes(), unpacked},
		{"/a.tgz", "", tarball, tarball, unpacked},
		{"/labelled.tar.gz", "gzip", tarball, tarball, unpacked},
		{"/twice.tar.gz", "gzip", tarball, gzipped(t, tarball), unpacked},
	} {
		server, _ := serveFile(t, c.sent, c.encoding)
		for _, sum := range []string{"", "sha256: " + checksum(c.file)} {
			snapshot := open(t, "http: "+server.URL+c.path+"?token="+secret, sum)
			wantFiles(t, snapshot, c.want)
			wantRevision(t, snapshot, "sha256:"+checksum(c.file))
			if snapshot.URL != server.URL+c.path {
				t.Errorf("URL = %q", snapshot.URL)
			}
		}
	}
}

func TestHTTPFailures(t *testing.T) {
	text := []byte("a: 1\n")
	server, _ := serveFile(t, text, "")
	at := func(path string) string { return "http: " + server.URL + path + "?token=" + secret }
	wantFiles(t, open(t, at("/private"), "auth: {passwordEnv: RIGHT}"), files{"private": {Data: string(text)}})
	fail(t, at("/private"), "auth: {passwordEnv: WRONG}").blamesRemote("401")
	fail(t, at("/a.yaml"), "sha256: "+checksum(nil)).blamesInput(checksum(nil), checksum(text)).at(1)
	fail(t, at("/absent.yaml")).blamesInput("404")
	fail(t, at("/absent.yaml"), "sha256: "+checksum(text)).blamesInput("404")
	fail(t, at("/a.tgz")).blamesInput("cannot unpack", "not a tar", "serves the archive itself")
	if got := report.Findings(fail(t, at("/a.zip")).err)[0].Rule; got != "archive" {
		t.Errorf("a bad archive has the rule %q", got)
	}
	fail(t, at("/dir/")).blamesInput("name of a file")
	wantNotCached(t, at("/a.yaml"))

	_, d, err := source.NewDriver(parse(t, at("/a.yaml")), options(t))
	must(t, err)
	_, err = d.Fetch(t.Context(), driver.Pin{Digest: "sha256:" + checksum(nil)})
	failure{t, err}.blamesInput("now holds")

	server.Close()
	fail(t, at("/a.yaml"), "sha256: "+checksum(text)).blamesRemote()
	encoded, _ := serveFile(t, text, "br")
	fail(t, "http: "+encoded.URL+"/a.yaml").blamesRemote("encoding br")
}

func TestHTTPCache(t *testing.T) {
	text := []byte("a: 1\n")
	server, requests := serveFile(t, text, "")
	for _, c := range []struct {
		spec     config.Source
		file     string
		requests int32
	}{
		{config.Source{HTTP: server.URL + "/a.yaml", SHA256: checksum(text)}, "a.yaml", 1},
		{config.Source{HTTP: server.URL + "/a.yaml"}, "a.yaml", 2},
		{config.Source{Download: server.URL + "/a.tgz"}, "download", 2},
	} {
		opts := options(t)
		requests.Store(0)
		for _, opts.Offline = range []bool{false, false, true} {
			snapshot, err := source.Open(t.Context(), c.spec, opts)
			must(t, err)
			wantFiles(t, snapshot, files{c.file: {Data: string(text)}})
		}
		if got := requests.Load(); got != c.requests {
			t.Errorf("%+v: %d requests, want %d", c.spec, got, c.requests)
		}
	}
}

func TestHTTPCacheIsByAddressAndChecksum(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, strings.TrimPrefix(r.URL.RequestURI(), "/mirror"))
	}))
	t.Cleanup(server.Close)
	const first = "/v1/a.yaml?ref=1"
	opts := options(t)
	for _, c := range []struct {
		path    string
		offline bool
		want    string
	}{
		{first, false, ""},
		{"/v2/a.yaml?ref=1", false, "has the checksum"},
		{"/v1/a.yaml?ref=2", false, "has the checksum"},
		{"/v2/a.yaml?ref=1", true, "not in the cache"},
		{"/v1/a.yaml?ref=2", true, "not in the cache"},
		{"/mirror" + first, false, ""},
		{"/mirror" + first, true, ""},
		{first, true, ""},
	} {
		opts.Offline = c.offline
		_, err := source.Open(t.Context(), config.Source{HTTP: server.URL + c.path, SHA256: checksum([]byte(first))}, opts)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestHTTPSuccessWithoutTheFile(t *testing.T) {
	for _, status := range []int{http.StatusAccepted, http.StatusNoContent, http.StatusPartialContent} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		fail(t, "http: "+server.URL+"/install.yaml").blamesRemote(fmt.Sprint("HTTP ", status))
	}
}
