package diff_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestMarkdownLeadsWithWhatIsAtStake(t *testing.T) {
	side := func(level, revision string) *cluster.Set {
		set := version(t, files{"a/c.yaml": object("ConfigMap", "c", "data: {level: "+level+"}")})
		set.Artifact.Content.Sources = []compose.Pin{{Name: "base", Revision: revision + "@sha256:abc"}, {Name: "lib", Revision: "main@sha1:" + level + "0123456"}}
		return set
	}
	lost := report.Effect{Effect: report.EffectDelete, Object: "Namespace/shop", Reason: "it leaves"}
	rehashed := report.Effect{Effect: report.EffectDelete, Object: "ConfigMap/ns/env-h2", Rehashed: true}
	finding := func(message, artifact string, isNew bool) report.Finding {
		return report.Finding{Severity: report.SeverityWarning, Rule: "r", Message: message, Artifact: artifact, New: &isNew}
	}
	rep := &report.Report{
		Diff: compare(t, []diff.Pair{{Name: "app", Before: side("info", "1.0.0"), After: side("debug", "1.1.0")}}),
		Artifacts: []*report.Artifact{
			{Name: "root", Pins: []string{"app"}, Effects: []report.Effect{lost, rehashed}},
			{Name: "app", Effects: []report.Effect{lost, rehashed}},
		},
		Findings: []report.Finding{finding("old", "app", false), finding("old", "root", false), finding("new", "app", true), finding("new", "root", true)},
	}
	rep.Diff.Guards = []report.Finding{{Severity: report.SeverityError, Rule: "delete", Message: "no"}}
	want := strings.ReplaceAll(`### fluxpack diff

**Artifacts that differ: 1 of 1 (objects: 1 changed). Flux would delete 1 object. The guards would refuse this.**

#### Guards

- **refused**: 'no' ('delete')

#### Data loss and recreation

- **deleted**: 'Namespace/shop' in 'app': 'it leaves'

#### Versions

- 'base 1.0.0 → 1.1.0 in app'
- 'lib main@info012 → main@debug01 in app'

#### 'changed ConfigMap'

- 'ns/c in app, path a'

'''diff
@@ data.level @@
- info
+ debug
'''

#### New warnings

- 'new' ('r', in 'app, root')

Not shown: 1 older warning, which fluxpack check lists.
`, "'", "`")
	if delta := cmp.Diff(want, diff.Markdown(rep, diff.CommentLimit)); delta != "" {
		t.Error(delta)
	}
}

func TestAnUpgradeOfFluxIsSummedUp(t *testing.T) {
	side := func(release, tag, served, arg string) *cluster.Set {
		labels := "labels: {app.kubernetes.io/part-of: flux, app.kubernetes.io/version: " + release + "}"
		return version(t, files{
			"a/d.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, namespace: f, " + labels + "}, " +
				"spec: {containers: [{name: m, image: 'ghcr.io/fluxcd/source-controller:" + tag + "', args: [" + arg + "]}]}}",
			"a/c.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c, " + labels + "}, " +
				"spec: {group: g, names: {kind: Bucket}, versions: [{name: " + served + ", served: true}]}}",
		})
	}
	d := compare(t, []diff.Pair{{Name: "x", Before: side("v2.6.4", "v1.6.2", "v1beta1", "-a"), After: side("v2.7.0", "v1.7.0", "v1", "-b")}})
	if len(d.Upgrades) != 1 || len(diff.Shown(d)) != 1 || d.Artifacts[0].Objects.Changed != 2 {
		t.Fatalf("%+v", d)
	}
	want := []string{
		"Flux v2.6.4 → v2.7.0 in x", "source-controller v1.6.2 → v1.7.0", "no longer served: Bucket v1beta1",
		"the version labels and CRD schemas of 2 objects are only in -o json",
		"@@ spec.containers[name=m].args[0] @@", "- -a", "+ -b",
	}
	if delta := cmp.Diff(want, append(diff.UpgradeLines(d.Upgrades[0]), diff.Lines(diff.Shown(d)[0])...)); delta != "" {
		t.Error(delta)
	}
}
