package oci

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// HelmChartLayer is the media type of the layer that holds a chart.
const HelmChartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// highestTag returns the tag that semver and semverFilter select. Content and
// signature tags are no versions, and so are never chosen.
func (d *Driver) highestTag(ctx context.Context) (string, error) {
	filter, err := regexp.Compile(d.spec.SemverFilter)
	if err != nil {
		return "", report.Errorf(report.RuleSource, d.spec.Of("semverFilter"), "semverFilter is not a regular expression: %w", err)
	}
	tags, err := d.client.Tags(ctx, d.ref.Repository)
	if err != nil {
		return "", err
	}
	if d.spec.LayerMediaType != HelmChartLayer {
		return d.highest(tags, d.spec.SemverFilter)
	}
	// Helm writes a version's + as _, since a tag cannot hold it. As in Flux,
	// the filter sees the tag as it is written.
	var charts []string
	for _, tag := range tags {
		if filter.MatchString(tag) {
			charts = append(charts, strings.ReplaceAll(tag, "_", "+"))
		}
	}
	version, err := d.highest(charts, "")
	if err != nil && d.spec.SemverFilter != "" {
		err = fmt.Errorf("with the filter %q: %w", d.spec.SemverFilter, err)
	}
	return strings.ReplaceAll(version, "+", "_"), err
}

func (d *Driver) highest(tags []string, filter string) (string, error) {
	tag, err := versions.Highest(tags, d.spec.SemVer, filter)
	if err != nil {
		return "", report.Locate(fmt.Errorf("%s: %w", d.URL(), err), d.selector())
	}
	return tag, nil
}
