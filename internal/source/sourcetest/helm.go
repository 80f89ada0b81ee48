package sourcetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// HelmLayer is the media type of a chart in a registry.
const HelmLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// Chart is a packed chart.
type Chart struct {
	Name, Version string
	Archive       []byte
}

// PackChart packs a chart's files, as helm package does.
func PackChart(t testing.TB, files Files) Chart {
	t.Helper()
	roots := yamldoc.NewParser(limit.Limits{}).Parse([]byte(files["Chart.yaml"].Data)).Roots()
	if len(roots) != 1 {
		t.Fatal("the chart has no valid Chart.yaml")
	}
	chart := Chart{Name: yamldoc.Scalar(roots[0], "name"), Version: yamldoc.Scalar(roots[0], "version")}
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(t, w.WriteHeader(&tar.Header{Name: chart.Name + "/" + name, Mode: 0o644, Size: int64(len(files[name].Data))}))
		_, err := w.Write([]byte(files[name].Data))
		must(t, err)
	}
	must(t, w.Close())
	must(t, zipped.Close())
	chart.Archive = packed.Bytes()
	return chart
}

// HelmOptions configures a Helm repository. The zero value serves anyone over HTTP.
type HelmOptions struct {
	Username, Password string
	TLS                bool
	// ChartsAt goes before each file's name in the index. Without it the URLs are relative.
	ChartsAt string
	Wrap     Middleware
}

// HelmRepo is an HTTP Helm repository, which answers below any path.
type HelmRepo struct {
	*Server

	mu sync.Mutex
	// charts is keyed by the name of the file.
	charts map[string]Chart
}

// StartHelm serves charts.
func StartHelm(t testing.TB, opts HelmOptions, charts ...Chart) *HelmRepo {
	t.Helper()
	r := &HelmRepo{charts: map[string]Chart{}}
	r.Put(charts...)
	r.Server = serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		file := req.URL.Path[strings.LastIndex(req.URL.Path, "/")+1:]
		switch username, password, _ := req.BasicAuth(); {
		case opts.Password != "" && (username != opts.Username || password != opts.Password):
			http.Error(w, "log in", http.StatusUnauthorized)
		case file == "index.yaml":
			_, _ = w.Write(r.index(opts.ChartsAt))
		case r.charts[file].Archive != nil:
			_, _ = w.Write(r.charts[file].Archive)
		default:
			http.NotFound(w, req)
		}
	}), opts.TLS, opts.Wrap)
	return r
}

// Put adds charts, or replaces those of the same name and version.
func (r *HelmRepo) Put(charts ...Chart) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range charts {
		r.charts[c.Name+"-"+c.Version+".tgz"] = c
	}
}

func (r *HelmRepo) index(chartsAt string) []byte {
	byName := map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(r.charts)) {
		c := r.charts[file]
		byName[c.Name] += fmt.Sprintf("  - apiVersion: v2\n    name: %s\n    urls:\n    - %s\n    version: %q\n",
			c.Name, chartsAt+file, c.Version)
	}
	index := []byte("apiVersion: v1\nentries:\n")
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		index = fmt.Appendf(index, "  %s:\n%s", name, byName[name])
	}
	return index
}
