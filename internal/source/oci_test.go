package source_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func layer(t *testing.T, mediaType string, content files) registrytest.Layer {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	w := tar.NewWriter(compressed)
	for name, f := range content {
		if f.Kind == tree.KindLink {
			must(t, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: f.Data, Mode: 0o777}))
			continue
		}
		header := &tar.Header{Name: name, Size: int64(len(f.Data)), Mode: 0o644}
		if f.Executable {
			header.Mode = 0o755
		}
		must(t, w.WriteHeader(header))
		_, err := w.Write([]byte(f.Data))
		must(t, err)
	}
	must(t, w.Close())
	must(t, compressed.Close())
	return registrytest.Layer{MediaType: mediaType, Data: data.Bytes()}
}

func ociFixture(t *testing.T, content files, wrap sourcetest.Middleware) fixture {
	server := registrytest.Start(t)
	if wrap != nil {
		server.SetHook(func(w http.ResponseWriter, r *http.Request, next http.Handler) { wrap(next).ServeHTTP(w, r) })
	}
	publish := func(content files) {
		server.Publish("base", "latest", nil, layer(t, registrytest.FluxContent, content))
	}
	publish(content)
	url := server.Repository("base").URL()
	return fixture{
		good:    []string{"oci: " + url},
		missing: []string{"oci: " + url, "tag: absent"},
		denied:  []string{"oci: " + registrytest.Start(t, registrytest.BasicAuth("ci", rightSecret)).Repository("base").URL()},
		url:     url,
		stop:    server.Close,
		publish: publish,
	}
}

func TestOCISelectors(t *testing.T) {
	server := registrytest.Start(t)
	old := server.Publish("base", "v1", nil, layer(t, registrytest.FluxContent, version("1")))
	server.Publish("base", "latest", nil, layer(t, registrytest.FluxContent, version("2")))
	url := server.Repository("base").URL()
	for _, c := range []struct{ suffix, selector, revision string }{
		{"", "tag: v1", "v1@" + old},
		{":v1", "", "v1@" + old},
		{"", "digest: " + old, old},
		{"@" + old, "", old},
		{":latest@" + old, "", old},
	} {
		snapshot := open(t, "oci: "+url+c.suffix, c.selector)
		wantRevision(t, snapshot, c.revision)
		wantFiles(t, snapshot, version("1"))
		if snapshot.URL != url {
			t.Errorf("URL = %q, want %q", snapshot.URL, url)
		}
	}
	fail(t, "oci: "+url, "digest: sha256:"+strings.Repeat("a", 64)).blamesInput("not found").at(1)
}

func TestOCILayers(t *testing.T) {
	const first, second = "application/vnd.example.first.tar+gzip", "application/vnd.example.second.tar+gzip"
	server := registrytest.Start(t)
	text := registrytest.Layer{MediaType: "text/plain", Data: []byte("read me")}
	one, two := layer(t, first, version("1")), layer(t, second, version("2"))
	server.Publish("base", "text-first", nil, text, one)
	server.Publish("base", "ambiguous", nil, one, two)
	server.Publish("base", "text", nil, text)
	server.Publish("base", "escaping", nil, layer(t, first, files{"../out": {}}))
	oci := "oci: " + server.Repository("base").URL()

	wantFiles(t, open(t, oci, "tag: text-first"), version("1"))
	wantFiles(t, open(t, oci, "tag: ambiguous", "layerMediaType: "+second), version("2"))
	fail(t, oci, "tag: ambiguous").blamesInput(first, second, "layerMediaType")
	fail(t, oci, "tag: text-first", "layerMediaType: "+second).blamesInput("text/plain", first)
	fail(t, oci, "tag: text").blamesInput("text/plain")
	fail(t, oci, "tag: escaping").blamesInput("../out")
}

func TestOCISemVer(t *testing.T) {
	const chart, provenance = "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/vnd.cncf.helm.chart.provenance.v1.prov"
	tags := []string{"1.10.0", "1.2.0", "1.11.0_ci.7", "2.0.0-beta.1", "2.0.0-rc.1", "3", "content-0123456789abcdef", "latest", "sha256-" +
		strings.Repeat("1", 64) + ".sig", "v0.9.0"}
	server := registrytest.Start(t, registrytest.WithHook(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/tags/list") {
			next.ServeHTTP(w, r)
			return
		}
		i := slices.Index(tags, r.FormValue("last")) + 1 // one tag to a page
		if i+1 < len(tags) {
			w.Header().Set("Link", fmt.Sprintf(`<%s?last=%s>; rel="next"`, r.URL.Path, tags[i]))
		}
		_, _ = fmt.Fprintf(w, `{"tags": [%q]}`, tags[i])
	}))
	for _, tag := range tags {
		server.Publish("base", tag, nil, registrytest.Layer{MediaType: provenance, Data: []byte("signed")}, layer(t, chart, version(tag)))
	}
	oci := "oci: " + server.Repository("base").URL()
	for _, c := range []struct{ semver, filter, layer, want string }{
		{"*", "", "", "1.10.0"},
		{"0.x", "", "", "v0.9.0"},
		{">=0.0.0-0", "", "", "2.0.0-rc.1"},
		{">=0.0.0-0", "semverFilter: beta", "", "2.0.0-beta.1"},
		{"1.x", "", "layerMediaType: " + chart, "1.11.0_ci.7"},
		{"1.x", "semverFilter: _ci", "layerMediaType: " + chart, "1.11.0_ci.7"},
	} {
		snapshot := open(t, oci, fmt.Sprintf("semver: %q", c.semver), c.filter, c.layer)
		wantRevision(t, snapshot, c.want+"@"+server.Digest("base", c.want))
		wantFiles(t, snapshot, version(c.want))
	}
	fail(t, oci, "semver: 3.x").blamesInput("3.x", "1.10.0").at(1)
	fail(t, oci, "semver: 1.x", "semverFilter: nothing", "layerMediaType: "+chart).blamesInput("nothing")
}

func TestOCICache(t *testing.T) {
	const first, second = "application/vnd.example.first.tar+gzip", "application/vnd.example.second.tar+gzip"
	server, opts := registrytest.Start(t), options(t)
	oci := "oci: " + server.Repository("base").URL() + "@" +
		server.Publish("base", "v1", nil, layer(t, first, version("1")), layer(t, second, version("2")))
	for _, warm := range []bool{false, true} {
		for mediaType, want := range map[string]string{first: "1", second: "2"} {
			server.Reset()
			snapshot, err := source.Open(t.Context(), parse(t, oci, "layerMediaType: "+mediaType), opts)
			must(t, err)
			wantFiles(t, snapshot, version(want))
			if requests := server.Requests(); warm != (len(requests) == 0) {
				t.Errorf("warm = %t, but the requests are %v", warm, requests)
			}
		}
	}
	wantNotCached(t, oci)

	isBlob := func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/blobs/") }
	server.SetHook(registrytest.When(isBlob, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) }))
	fail(t, oci, "layerMediaType: "+first).blamesInput("blob", "not found")
}
