package pipeline

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

func TestOwnSourceIsGuessed(t *testing.T) {
	reads := func(kind, source, dir string) string {
		return "---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: " + dir + ", namespace: ops}, " +
			"spec: {path: ./" + dir + ", sourceRef: {kind: " + kind + ", name: " + source + "}}}\n"
	}
	at := func(url string) string {
		return "---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: live, namespace: ops}, spec: {url: '" + url + "'}}\n"
	}
	parser := yamldoc.NewParser(limit.Limits{})
	apps := reads(flux.KindOCIRepository, "live", "apps")
	for name, c := range map[string]struct {
		root, want string
		guesses    int
	}{
		"by URL":             {apps + at("oci://mirror.example.com/deploy/fleet"), "changed ConfigMap", 0},
		"by path":            {apps, "changed ConfigMap", 1},
		"a prefixed mirror":  {apps + at("oci://mirror.example.com/hub/deploy/fleet"), "changed ConfigMap", 1},
		"a second name":      {reads(flux.KindOCIRepository, "outer", "middle"), "changed ConfigMap", 2},
		"another's URL":      {apps + at("oci://example.com/deploy/other"), "changed file", 0},
		"a path is not here": {apps + reads(flux.KindOCIRepository, "live", "absent"), "changed file", 0},
		"a Git source":       {reads("GitRepository", "live", "apps"), "changed file", 0},
	} {
		var sides [2]*published.Artifact
		for i, level := range []string{"info", "debug"} {
			files, err := tree.New([]tree.File{
				{Path: "kustomization.yaml", Data: []byte("resources: [root.yaml]")},
				{Path: "root.yaml", Data: []byte(c.root)},
				{Path: "middle/apps.yaml", Data: []byte(apps)},
				{Path: "apps/c.yaml", Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {level: " + level + "}}\n")},
			})
			if err != nil {
				t.Fatal(err)
			}
			sides[i] = published.Of(files, ociref.Repository{Host: "example.com", Path: "deploy/fleet"}, parser)
		}
		versions, guesses, err := evaluateUnconfigured(t.Context(), sides, [2]cluster.Resolver{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		d, err := diff.Compare(t.Context(), []diff.Pair{{Before: versions[0], After: versions[1]}}, parser)
		if err != nil {
			t.Fatal(err)
		}
		changes := d.Changes
		if len(changes) != 1 || diff.Title(changes[0]) != c.want || len(guesses) != c.guesses || !strings.Contains(strings.Join(diff.Lines(changes[0]), ""), "debug") {
			t.Errorf("%s: want %s and %d guesses, got %+v and %v", name, c.want, c.guesses, changes, guesses)
		}
	}
}
