package rig

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"go.yaml.in/yaml/v3"
)

// ChartMediaType is that of the layer which holds a chart.
const ChartMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// Chart is a packaged chart.
type Chart struct {
	Name, Version string
	Archive       []byte
	// URLs are those of its entry in an index. The default is the archive's own, relative to the repository.
	URLs []string
}

// PackChart packages the files of a chart's directory.
func PackChart(t testing.TB, files Files) Chart {
	t.Helper()
	var metadata struct{ Name, Version string }
	must(t, yaml.Unmarshal([]byte(files["Chart.yaml"]), &metadata))
	return Chart{Name: metadata.Name, Version: metadata.Version, Archive: Archive(t, files.In(metadata.Name))}
}

// Path returns where a repository from ServeCharts has the archive.
func (c Chart) Path() string {
	return "archives/" + c.Name + "-" + c.Version + ".tgz"
}

// ServeCharts starts an HTTP Helm repository for one test, and returns its URL, which has a path.
func ServeCharts(t testing.TB, charts ...Chart) string {
	t.Helper()
	const prefix = "/stable"
	type entry struct {
		APIVersion string   `json:"apiVersion"`
		Name       string   `json:"name"`
		Version    string   `json:"version"`
		Digest     string   `json:"digest"`
		URLs       []string `json:"urls"`
	}
	entries, served := map[string][]entry{}, map[string][]byte{}
	for _, c := range charts {
		if c.URLs == nil {
			c.URLs = []string{c.Path()}
		}
		entries[c.Name] = append(entries[c.Name], entry{"v2", c.Name, c.Version, fmt.Sprintf("%x", sha256.Sum256(c.Archive)), c.URLs})
		served[prefix+"/"+c.Path()] = c.Archive
	}
	index, err := json.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
	must(t, err)
	served[prefix+"/index.yaml"] = index

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := served[r.URL.Path]; ok {
			_, _ = w.Write(content) // the client reports a short answer
			return
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + prefix
}

// Layer is a layer of an OCI artifact.
type Layer struct {
	MediaType types.MediaType
	Content   []byte
}

// Layer returns the chart as Helm pushes it.
func (c Chart) Layer() Layer {
	return Layer{ChartMediaType, c.Archive}
}

// PushChart publishes layers as a chart at an oci:// reference, and returns the manifest's digest.
func PushChart(t testing.TB, reference string, layers ...Layer) string {
	t.Helper()
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), "application/vnd.cncf.helm.config.v1+json")
	for _, layer := range layers {
		var err error
		image, err = mutate.AppendLayers(image, static.NewLayer(layer.Content, layer.MediaType))
		must(t, err)
	}
	must(t, crane.Push(image, strings.TrimPrefix(reference, "oci://"), crane.Insecure, crane.WithContext(t.Context())))
	digest, err := image.Digest()
	must(t, err)
	return digest.String()
}
