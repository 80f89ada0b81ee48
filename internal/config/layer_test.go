package config

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestLayerSelector(t *testing.T) {
	const (
		flux  = "mediaType: application/vnd.cncf.flux.content.v1.tar+gzip"
		image = "mediaType: application/vnd.oci.image.layer.v1.tar+gzip"
	)
	for _, tc := range []struct{ source, mediaTypes, want string }{
		{source: "layerSelector: {}"},
		{source: "layerSelector: {operation: copy, " + flux + "}"},
		{source: "layerSelector: {operation: extract}, ignore: '*.md'"},
		{source: "layerSelector: {" + image + "}", mediaTypes: "oci"},
		{source: "layerSelector: {" + image + "}", want: "finds no layer"},
		{source: "layerSelector: {operation: unpack}", want: "extract, copy"},
		{source: "layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip}", want: "finds no layer"},
		{source: "layerSelector: {" + flux + "}", mediaTypes: "oci", want: "finds no layer"},
		{source: "layerSelector: {" + image + "}", mediaTypes: "flux", want: "finds no layer"},
		{source: "layerSelector: {operation: copy}, ignore: '*.md'", want: "no effect"},
	} {
		text := artifact + "    flux: {source: {" + tc.source + "}}\n" + included
		if tc.mediaTypes != "" {
			text += "    mediaTypes: " + tc.mediaTypes + "\n"
		}
		_, err := load(t, text)
		if found := report.Findings(err); tc.want == "" && err != nil ||
			tc.want != "" && (len(found) != 1 || found[0].Line != 4 || !strings.Contains(found[0].Message+found[0].Remedy, tc.want)) {
			t.Errorf("%+v: got %+v", tc, found)
		}
	}
}
