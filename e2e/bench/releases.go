package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
)

const (
	// chartVersion replaces the charts' own, which vary with their checkouts.
	chartVersion = "1.0.0"
	// kubernetes is what both sides tell the charts.
	kubernetes = "1.34.0"
)

// charts are real ones, each at NAME/charts/NAME in FLUXPACK_E2E_REPOS. APP in the values stands for the release's name.
var charts = []struct{ name, values string }{
	{"podinfo", `{replicaCount: 2, ui: {message: APP}, redis: {enabled: true}, serviceAccount: {enabled: true},
  ingress: {enabled: true, hosts: [{host: APP.example.com, paths: [{path: /, pathType: Prefix}]}]}}`},
	{"ingress-nginx", `{controller: {replicaCount: 2, ingressClass: APP, metrics: {enabled: true},
  ingressClassResource: {name: APP, controllerValue: example.com/APP}}}`},
}

var errNoCharts = errors.New("set FLUXPACK_E2E_REPOS to a directory with checkouts of podinfo and ingress-nginx")

const helmRepository = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: default}
spec: {interval: 1h, url: %q}
`

const helmRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: default}
spec:
  interval: 10m
  chart:
    spec: {chart: %s, version: %s, sourceRef: {kind: HelmRepository, name: charts}}
  values: %s
`

// releases has HelmReleases that take turns among the charts, each with values of its own. values/ has those for Helm.
func releases(chartsURL, prefix string, count int) files {
	input := files{
		"fluxpack.yaml":      configFor(".") + fmt.Sprintf("    check: {kubernetes: %q}\n", kubernetes),
		"deploy/charts.yaml": fmt.Sprintf(helmRepository, chartsURL),
	}
	for i := range count {
		name, chart := releaseName(prefix, i), charts[i%len(charts)]
		values := strings.NewReplacer("APP", name, "\n ", "").Replace(chart.values)
		input["deploy/"+name+".yaml"] = fmt.Sprintf(helmRelease, name, chart.name, chartVersion, values)
		input["values/"+name+".yaml"] = values
	}
	return input
}

func releaseName(prefix string, i int) string { return fmt.Sprintf("%s-%04d", prefix, i) }

// packCharts makes dir a Helm repository.
func (b *bench) packCharts(ctx context.Context, dir string) error {
	repos := os.Getenv("FLUXPACK_E2E_REPOS")
	args := []string{"package", "--version=" + chartVersion, "--destination=" + dir}
	for _, chart := range charts {
		source, err := filepath.Abs(filepath.Join(repos, chart.name, "charts", chart.name))
		if err != nil {
			return err
		}
		if _, err := os.Stat(source); repos == "" || err != nil {
			return errNoCharts
		}
		args = append(args, source)
	}
	if _, err := b.program(b.tool("helm"), args...)(ctx); err != nil {
		return err
	}
	_, err := b.program(b.tool("helm"), "repo", "index", dir)(ctx)
	return err
}

// helmLoop renders each release from its chart's archive, and counts the objects.
func (b *bench) helmLoop(repo, chartsDir string, count int, objects *atomic.Int64) job {
	objects.Store(0)
	return xargs(count, func(ctx context.Context, i int) (usage, error) {
		name := releaseName("app", i)
		archive := filepath.Join(chartsDir, charts[i%len(charts)].name+"-"+chartVersion+".tgz")
		manifest, used, err := b.exec(ctx, repo, nil, b.tool("helm"), "template", name, archive,
			"--values=values/"+name+".yaml", "--kube-version="+kubernetes, "--skip-tests")
		objects.Add(int64(bytes.Count(manifest, []byte("\nkind: "))))
		return used, err
	})
}

func manyReleases(ctx context.Context, a *arena) ([]row, error) {
	const count = 100
	chartsDir := a.fresh("charts")
	if err := a.packCharts(ctx, chartsDir); err != nil {
		return nil, err
	}
	server := httptest.NewServer(http.FileServer(http.Dir(chartsDir)))
	defer server.Close()

	// A check of other releases fills a cache with the charts, and with no render that a timed run could use.
	others, err := a.checkout(ctx, releases(server.URL, "other", len(charts)))
	if err != nil {
		return nil, err
	}
	chartsOnly := a.fresh("cache")
	if _, _, err := a.exec(ctx, others, nil, a.fluxpack, "check", "--cache-dir="+chartsOnly); err != nil {
		return nil, err
	}
	var cache string
	check := func(repo string, n int) job {
		return a.fluxpackJob(repo, cache, nil, outcome{objects: n + 1}, "check", "--offline")
	}
	coldCheck := func(repo string, n int) job {
		cache = a.fresh("cache")
		return prepared(check(repo, n), os.CopyFS(cache, os.DirFS(chartsOnly)))
	}

	repo, err := a.checkout(ctx, releases(server.URL, "app", count))
	if err != nil {
		return nil, err
	}
	var rendered atomic.Int64
	got, err := a.race(ctx,
		contender{mediumRuns, func() job { return coldCheck(repo, count) }},
		contender{mediumRuns, func() job { return check(repo, count) }},
		contender{1, func() job { return a.helmLoop(repo, chartsDir, count, &rendered) }},
	)
	if err != nil {
		return nil, err
	}
	// fluxpack must list as many objects as Helm printed, beside the releases and their source.
	listing := outcome{objects: count + 1, listed: count + 1 + int(rendered.Load())}
	if _, err := a.fluxpackJob(repo, cache, nil, listing, "objects", "--offline")(ctx); err != nil {
		return nil, err
	}

	grown, err := a.tenfold(ctx, "300 HelmReleases", 300, func(n int) (func() job, error) {
		repo, err := a.checkout(ctx, releases(server.URL, "app", n))
		return func() job { return coldCheck(repo, n) }, err
	})
	return append([]row{
		versus("100 HelmReleases, charts cached", got[0], got[2], 4),
		versus("100 HelmReleases, warm cache", got[1], got[2], 30),
	}, grown...), err
}
