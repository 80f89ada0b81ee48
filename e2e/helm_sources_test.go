package e2e_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// A shelf has charts in every kind of source.
type shelf struct {
	// sources are Flux's objects for them, and unseen the Secrets that these need.
	sources, unseen string
	// variables give fluxpack the same credentials.
	variables []string
	// ownArtifacts are the config's entries for the chart in the directory "own": with that directory, and without.
	ownArtifacts string

	registry string
	// digests are those of the chart "many" in the registry, by version.
	digests map[string]string
}

var extraValues = rig.Files{"extra.yaml": "map: {b: extra}\n"}

func newShelf(t *testing.T, namespace string) shelf {
	t.Helper()
	s := shelf{registry: env.Registry.NewRepository(t), digests: map[string]string{}}
	s.ownArtifacts = "  - {name: nested, url: " + s.registry + "/nested, include: [{fromPath: own, toPath: own}], check: false}\n" +
		"  - {name: flat, url: " + s.registry + "/flat, include: [{fromPath: own}], check: false}\n"
	var charts []rig.Chart
	for _, version := range []string{"1.0.0", "1.0.0+b", "1.2.0", "1.10.0", "2.0.0", "3.0.0-rc.1"} {
		chart := rig.PackChart(t, echoChart("many", version, extraValues))
		charts = append(charts, chart)
		s.digests[version] = rig.PushChart(t, s.registry+"/many:"+strings.ReplaceAll(version, "+", "_"), chart.Layer())
	}
	first, second := charts[0], rig.PackChart(t, echoChart("second", "1.0.0"))
	rig.PushChart(t, s.registry+"/odd:5.0.0", first.Layer())
	rig.PushChart(t, s.registry+"/odd:stable", first.Layer())
	rig.PushChart(t, s.registry+"/odd:layers", rig.Layer{MediaType: "application/x-first", Content: first.Archive}, second.Layer())
	labelled := echoChart("labelled", "1.0.0", rig.Files{
		"templates/echo.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: labelled\n  labels: {version: '{{ .Chart.Version }}'}\n",
	})
	rig.PushChart(t, s.registry+"/odd:labelled", rig.PackChart(t, labelled).Layer())

	second.URLs = []string{"archives/lost.tgz", second.Path()}
	far := rig.PackChart(t, echoChart("far", "1.0.0"))
	far.URLs = []string{rig.ServeCharts(t, far) + "/" + far.Path()}
	http := rig.ServeCharts(t, append(charts, second, far, rig.PackChart(t, echoChart("huge", "1.0.0", noise(t))))...)

	dependent := func(name, repository string, more ...rig.Files) rig.Files {
		chart := echoChart(name, "1.0.0", more...)
		chart["Chart.yaml"] += fmt.Sprintf("dependencies: [{name: many, version: 1.x, repository: %q}]\n", repository)
		return chart.In("charts/" + name)
	}
	lock := rig.Files{"Chart.lock": fmt.Sprintf("dependencies: [{name: many, version: 1.2.0, repository: %q}]\n", http)}
	tree := echoChart("many", "1.5.0").In("charts/many").With(
		dependent("ranged", http), dependent("locked", http, lock), dependent("local", "file://../many"),
		echoChart("ignoring", "1.0.0", rig.Files{
			".helmignore": "broken.yaml\n", "templates/broken.yaml": `{{ fail "ignored" }}`,
		}).In("charts/ignoring"),
		extraValues, rig.Files{"packed.tgz": string(first.Archive), ".sourceignore": "!*.tgz\n"},
	)
	checkout := env.NewWorkspace(t, tree)
	checkout.Commit(t, "Add the charts")
	bucket := env.S3.NewBucket(t)
	bucket.Put(t, tree)

	s.sources = fluxSource("HelmRepository", namespace, "http", "url: "+http) +
		fluxSource("HelmRepository", namespace, "oci", "type: oci, insecure: true, url: "+s.registry) +
		fluxSource("GitRepository", namespace, "git", "ref: {branch: main}, url: "+env.Git.Host(t, checkout)) +
		fluxSource("Bucket", namespace, "bucket", fmt.Sprintf("bucketName: %s, endpoint: %q, insecure: true, secretRef: {name: bucket}",
			bucket.Name, strings.TrimPrefix(env.S3.Endpoint, "http://")))
	s.unseen = fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: bucket}\nstringData: {accesskey: %q, secretkey: %q}\n",
		env.S3.AccessKey, env.S3.SecretKey)
	s.variables = []string{
		"AWS_ACCESS_KEY_ID=" + env.S3.AccessKey, "AWS_SECRET_ACCESS_KEY=" + env.S3.SecretKey, "AWS_ENDPOINT_URL=" + env.S3.Endpoint,
	}
	return s
}

// noise returns files that no compressor brings under 10 MiB.
func noise(t *testing.T) rig.Files {
	t.Helper()
	files, content := rig.Files{}, make([]byte, 1<<20)
	for i := range 11 {
		if _, err := rand.Read(content); err != nil {
			t.Fatal(err)
		}
		files[fmt.Sprint("noise/", i)] = string(content)
	}
	return files
}

// facts are about finding a chart.
func (s shelf) facts() []releaseFact {
	const http, oci, git = "HelmRepository/http", "HelmRepository/oci", "GitRepository/git"
	const ref = "chartRef: {kind: OCIRepository, name: @name}"
	repository := func(url, spec string) string {
		return fluxSource("OCIRepository", "@ns", "@name", "insecure: true, url: "+url+", "+spec)
	}
	many, odd := s.registry+"/many", s.registry+"/odd"
	withDigest := func(version string) string {
		return "many " + version + "+" + strings.TrimPrefix(s.digests[version], "sha256:")[:12] + ";"
	}
	return []releaseFact{
		{name: "http-exact", from: chartIn(http, "many, version: 1.0.0"), shows: "many 1.0.0;"},
		{name: "http-exact-build", from: chartIn(http, "many, version: 1.0.0+b"), shows: "many 1.0.0+b;"},
		{name: "http-range", from: chartIn(http, "many, version: 1.x"), shows: "many 1.10.0;"},
		{name: "http-any", from: chartIn(http, "many"), shows: "many 2.0.0;"},
		{name: "http-prerelease", from: chartIn(http, `many, version: ">=2.0.0-0"`), shows: "many 3.0.0-rc.1;"},
		{name: "http-no-version", from: chartIn(http, "many, version: 9.x"), fails: "version matching"},
		{name: "http-no-chart", from: chartIn(http, "nothing"), fails: "no chart name found"},
		{name: "http-first-url", from: chartIn(http, "second"), fails: "404"},
		{name: "http-other-host", from: chartIn(http, "far"), shows: "far 1.0.0;"},
		{name: "http-huge", from: chartIn(http, "huge"), fails: "exceeds"},
		{name: "http-values-files", from: chartIn(http, "many, valuesFiles: [extra.yaml]"), shows: `'{"map":{"b":"extra"}}'`},
		{name: "http-values-merged", from: chartIn(http, "many, valuesFiles: [values.yaml, extra.yaml]"), shows: `"map":{"a":1,"b":"extra"}`},
		{name: "http-values-missing", from: chartIn(http, "many, valuesFiles: [lost.yaml]"), fails: "lost.yaml"},
		{name: "http-values-forgiven", from: chartIn(http, "many, valuesFiles: [lost.yaml, extra.yaml], ignoreMissingValuesFiles: true")},
		{
			name: "helm-chart", from: "chartRef: {kind: HelmChart, name: @name}", shows: "many 1.2.0;",
			beside: fluxSource("HelmChart", "@ns", "@name", "chart: many, version: ~1.2, sourceRef: {kind: HelmRepository, name: http}"),
		},
		{name: "oci-exact", from: chartIn(oci, "many, version: 1.2.0"), shows: "many 1.2.0;"},
		{name: "oci-exact-build", from: chartIn(oci, "many, version: 1.0.0+b"), shows: "many 1.0.0+b;"},
		{name: "oci-range", from: chartIn(oci, "many, version: 1.x"), shows: "many 1.10.0;"},
		{name: "oci-no-version", from: chartIn(oci, "many, version: 9.0.0"), fails: "not found"},
		{name: "ref-tag", from: ref, beside: repository(many, "ref: {tag: 1.2.0}"), shows: withDigest("1.2.0")},
		{name: "ref-semver", from: ref, beside: repository(many, "ref: {tag: 1.2.0, semver: 1.x}"), shows: withDigest("1.10.0")},
		{
			name: "ref-digest", from: ref, shows: withDigest("2.0.0"),
			beside: repository(many, fmt.Sprintf("ref: {tag: 1.2.0, semver: 1.x, digest: %q}", s.digests["2.0.0"])),
		},
		{name: "ref-build", from: ref, beside: repository(many, "ref: {tag: 1.0.0_b}")},
		{name: "ref-no-tag", from: ref, beside: repository(many, "ref: {tag: 9.0.0}"), fails: "MANIFEST_UNKNOWN"},
		{name: "ref-other-version", from: ref, beside: repository(odd, "ref: {tag: 5.0.0}"), fails: "does not match"},
		{name: "ref-word", from: ref, beside: repository(odd, "ref: {tag: stable}"), shows: withDigest("1.0.0")},
		{name: "ref-first-layer", from: ref, beside: repository(odd, "ref: {tag: layers}"), shows: "many 1.0.0+"},
		{
			name: "ref-layer", from: ref, shows: "second 1.0.0+",
			beside: repository(odd, "ref: {tag: layers}, layerSelector: {operation: copy, mediaType: "+rig.ChartMediaType+"}"),
		},
		{name: "ref-version-label", from: ref, beside: repository(odd, "ref: {tag: labelled}"), fails: "metadata.labels"},
		{name: "ref-own-artifact", from: ref, beside: repository(s.registry+"/nested", "ref: {tag: latest}"), shows: "own 1.0.0+"},
		{name: "ref-own-artifact-flat", from: ref, beside: repository(s.registry+"/flat",
			"ref: {tag: latest}"), fails: "outside the base directory"},
		{name: "git", from: chartIn(git, "./charts/many"), shows: "many 1.5.0;"},
		{name: "git-revision", from: chartIn(git, "charts/many, reconcileStrategy: Revision"), shows: "many 1.5.0+"},
		{name: "git-archive", from: chartIn(git, "packed.tgz"), shows: "many 1.0.0;"},
		{name: "git-no-chart", from: chartIn(git, "charts/nothing"), fails: "charts/nothing"},
		{name: "git-dependency", from: chartIn(git, "charts/ranged"), shows: "many 1.10.0;"},
		{name: "git-locked", from: chartIn(git, "charts/locked"), shows: "many 1.2.0;"},
		{name: "git-local", from: chartIn(git, "charts/local"), shows: "many 1.5.0;"},
		{name: "git-helmignore", from: chartIn(git, "charts/ignoring")},
		{name: "git-values-files", from: chartIn(git, "charts/many, valuesFiles: [extra.yaml]"), shows: `'{"map":{"b":"extra"}}'`},
		{name: "bucket", from: chartIn("Bucket/bucket", "charts/many"), shows: "many 1.5.0;"},
	}
}
