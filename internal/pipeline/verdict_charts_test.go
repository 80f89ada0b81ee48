package pipeline

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

const (
	goodTemplate = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}"
	badTemplate  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: NOT_A_NAME}}"
	inRepository = "chart: {spec: {chart: web, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}}"
	inCheckout   = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}"
)

// chartSite is a cluster with one release, whose chart is in a Helm repository, in a registry, and in the checkout.
type chartSite struct {
	site
	repository *sourcetest.HelmRepo
	files      map[string]string
}

func newChartSite(t *testing.T, spec string) chartSite {
	s := chartSite{
		site:       newSite(t, "{name: a, url: 'REG/a', check: {helm: true}, include: [{cluster: cluster}]}"),
		repository: sourcetest.StartHelm(t, sourcetest.HelmOptions{}),
	}
	s.publish("1.0.0", goodTemplate)
	object := func(api, kind, name, spec string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: flux-system}, spec: {interval: 1h, %s}}\n",
			api, kind, name, spec)
	}
	const sources = "source.toolkit.fluxcd.io/v1"
	s.files = map[string]string{
		"cluster/sync.yaml": object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system",
			"prune: true, path: ./cluster, sourceRef: {kind: GitRepository, name: flux-system}"),
		"cluster/repository.yaml": object(sources, "HelmRepository", "charts", "url: '"+s.repository.URL+"'"),
		"cluster/registry.yaml":   object(sources, "OCIRepository", "web", "url: 'oci://"+s.Host+"/web', ref: {tag: stable}"),
		"cluster/release.yaml":    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", spec),
		"chart/templates/a.yaml":  goodTemplate,
		"chart/Chart.yaml": "{apiVersion: v2, name: own, version: 1.0.0, " +
			"dependencies: [{name: web, version: 1.x, repository: '" + s.repository.URL + "'}]}",
	}
	s.edit("chart/templates/a.yaml", "web", "own")
	return s
}

func (s chartSite) edit(name, old, text string) {
	s.files[name] = strings.Replace(s.files[name], old, text, 1)
}

func (s chartSite) publish(version, template string) {
	c := sourcetest.PackChart(s.t, sourcetest.Files{
		"Chart.yaml": {Data: "{apiVersion: v2, name: web, version: " + version + "}"}, "templates/a.yaml": {Data: template},
	})
	s.repository.Put(c)
	s.Publish("web", "stable", nil, registrytest.Layer{MediaType: sourcetest.HelmLayer, Data: c.Archive})
}

// checks returns a function that checks the site's files of the moment, always in the same directory.
func (s chartSite) checks() func(cacheDir string) (findings []report.Finding, evaluated bool) {
	first := s.request(s.files)
	return func(cacheDir string) ([]report.Finding, bool) {
		for name, text := range s.files {
			if err := os.WriteFile(filepath.Join(first.Remotes.Dir, name), []byte(text), 0o600); err != nil {
				s.t.Fatal(err)
			}
		}
		req := first
		req.Remotes.Registry = s.request(nil).Remotes.Registry
		req.Checks.Program, req.Remotes.Cache = "test", cache.New(cacheDir)
		defer func() { _ = req.Remotes.Cache.Close() }()
		work := countWork(&req)
		return Check(s.t.Context(), req).Findings, len(work.evaluations) > 0
	}
}

func TestVerdictIsReusedOnlyForTheSameCharts(t *testing.T) {
	upgrade := func(s chartSite) { s.publish("1.1.0", badTemplate) }
	for name, c := range map[string]struct {
		spec   string
		change func(chartSite)
	}{
		"a range":              {inRepository, upgrade},
		"a tag":                {"chartRef: {kind: OCIRepository, name: web}", upgrade},
		"a dependency":         {inCheckout, upgrade},
		"an unshipped file":    {inCheckout, func(s chartSite) { s.files["chart/templates/a.yaml"] = badTemplate }},
		"a host that has gone": {inRepository, func(s chartSite) { s.repository.Close() }},
	} {
		t.Run(name, func(t *testing.T) {
			s, dir := newChartSite(t, c.spec), t.TempDir()
			check := s.checks()
			before, _ := check(dir)
			if again, evaluated := check(dir); evaluated || report.HasErrors(before) || !cmp.Equal(again, before) {
				t.Fatalf("the first run found %v, and the second %v; evaluated: %t", before, again, evaluated)
			}
			c.change(s)
			warm, _ := check(dir)
			cold, _ := check(t.TempDir())
			if !cmp.Equal(warm, cold) || cmp.Equal(cold, before) {
				t.Errorf("before the change: %v\nwarm: %v\ncold: %v", before, warm, cold)
			}
		})
	}
}

func TestVerdictOnSomeReleasesIsNeverKept(t *testing.T) {
	const secret = "hunter2-s3cret"
	for name, change := range map[string]func(chartSite){
		"an unreachable host": func(s chartSite) { s.repository.Close() },
		"a secret value":      func(s chartSite) { s.edit("cluster/release.yaml", "chart:", "values: {password: "+secret+"}, chart:") },
		"a credential": func(s chartSite) {
			s.edit("cluster/repository.yaml", s.repository.URL, s.repository.URL+"?key="+secret)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, dir := newChartSite(t, inRepository), t.TempDir()
			change(s)
			check := s.checks()
			check(dir)
			if findings, evaluated := check(dir); !evaluated || report.HasErrors(findings) {
				t.Errorf("the second run found %v; evaluated: %t", findings, evaluated)
			}
			_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
				if data, _ := os.ReadFile(name); strings.Contains(string(data), secret) {
					t.Errorf("%s has the secret", name)
				}
				return nil
			})
		})
	}
}
