package pipeline

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

const chartFile = "Chart.yaml"

// checkChart loads a library that is one chart, as helm-controller would for a chartRef. It is no part of the cached
// verdict, since the run's tags have a say. A consumer may also copy the files or pin a digest, so what only a chartRef
// that follows a tag would meet is a warning.
func (r *run) checkChart(ctx context.Context, a *composedArtifact) []report.Finding {
	if !a.content.IsLibrary {
		return nil
	}
	source := a.consumed.Source()
	dir, isChart := soleChart(source.Files)
	if !isChart {
		return nil
	}
	at := source.Place(path.Join(dir, chartFile), 1)
	if dir == "." || strings.Contains(dir, "/") {
		return []report.Finding{
			report.Warningf(report.RuleHelm, at,
				"a HelmRelease cannot use this chart, since Helm reads only one that lies exactly one directory deep").
				Fix("include the chart's own directory, with the chart's name as toPath"),
		}
	}
	load := func(tag string, fails bool) (*helm.Chart, []report.Finding) {
		spec := yamldoc.With(nil, yamldoc.Keys("ref", "tag"), yamldoc.String(tag))
		chart, err := r.charts.Chart(ctx, helm.Origin{Kind: flux.KindOCIRepository, Spec: spec, Files: source.Files})
		if err == nil {
			return chart, nil
		}
		cause := report.Findings(err)[0]
		f := report.Findingf(fails, report.RuleHelm, at, "a HelmRelease cannot use this chart: %s", cause.Message)
		return nil, []report.Finding{f.Fix("%s", cause.Remedy)}
	}
	chart, findings := load("latest", true)
	if chart == nil {
		return findings
	}
	for _, missing := range chart.Missing() {
		findings = append(findings, report.Warningf(report.RuleHelm, at,
			"the chart lacks its dependency %s, and Flux fetches none for a chartRef", missing.Name).
			Fix("run `helm dependency build` first, or include that chart under %s/charts", dir))
	}
	for _, tag := range a.tags {
		if versions.IsWhole(tag) {
			_, differs := load(tag, false)
			findings = append(findings, differs...)
		}
	}
	return findings
}

// soleChart returns the directory of the chart that holds all of files, if there is one.
func soleChart(files *tree.Tree) (dir string, found bool) {
	all := slices.Collect(files.Files())
	for _, f := range all {
		dir := path.Dir(f.Path)
		if path.Base(f.Path) == chartFile && !slices.ContainsFunc(all, func(other tree.File) bool { return !tree.Within(dir, other.Path) }) {
			return dir, true
		}
	}
	return "", false
}
