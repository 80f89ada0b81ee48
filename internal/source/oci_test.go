package source_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
	"github.com/fluxpack/fluxpack/internal/tree"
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
