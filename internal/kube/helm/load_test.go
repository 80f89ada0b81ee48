package helm

import (
	"errors"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestLoadDir(t *testing.T) {
	source := files{
		"charts/app/Chart.yaml": chartYAML + `dependencies:
- {name: lib, version: 1.x, repository: file://../lib}
- {name: db, version: 2.x, repository: https://example.com}`,
		"charts/app/.helmignore":            "old/\n*.bak",
		"charts/app/templates/a.yaml":       object(`{{ include "lib.name" . }}`, ""),
		"charts/app/templates/a.bak":        object("ignored", ""),
		"charts/app/templates/old/a.yaml":   object("ignored", ""),
		"charts/app/templates/.hidden.yaml": object("ignored", ""),
		"charts/lib/Chart.yaml":             "{apiVersion: v2, name: lib, version: 1.2.0, type: library}",
		"charts/lib/templates/_name.tpl":    `{{ define "lib.name" }}from-lib{{ end }}`,
	}
	load := func() (*Chart, error) { return LoadDir(source.tree(), "charts/app", limit.Limits{}) }
	c := must(load())
	equal(t, c.Missing(), []Dependency{{"db", "2.x", "https://example.com"}})

	db := files{"Chart.yaml": "{apiVersion: v2, name: db, version: 2.1.0}", "templates/a.yaml": object("db", "")}
	whole := c.WithDependencies(must(LoadArchive(db.archive(), limit.Limits{})))
	equal(t, whole.Missing(), nil)
	equal(t, names(render(t, whole, release(""))), "managed:db managed:from-lib")
	equal(t, names(render(t, c, release(""))), "managed:from-lib")

	source["charts/app/Chart.lock"] = "dependencies: [{name: db, version: 2.0.1, repository: https://example.com}]"
	equal(t, must(load()).Missing(), []Dependency{{"db", "2.0.1", "https://example.com"}})
	source["charts/app/Chart.lock"] = "dependencies: [{name: lib, version: 1.0.0, repository: file://../lib}]"
	_, err := load()
	equal(t, err.Error(), `the dependency lib is at version 1.2.0, which does not match "1.0.0"`)
}

func TestValuesFilesReplaceTheDefaults(t *testing.T) {
	c := printing("{{ toJson .Values }}").with("values.yaml", "old: 1").with("prod.yaml", "a: {b: 1, c: 1}").chart()
	prod, _ := c.File("./prod.yaml")
	equal(t, output(t, must(c.WithValues([][]byte{prod, []byte("a: {c: 2}")})), release("")), `{"a":{"b":1,"c":2}}`)
	equal(t, output(t, c, release("")), `{"old":1}`)
}

func TestTheDigestIsThatOfTheContent(t *testing.T) {
	f := printing("a").with("Chart.yaml", chartYAML)
	packed := must(LoadArchive(f.archive(), limit.Limits{}))
	equal(t, packed.Digest, f.chart().Digest)
	equal(t, packed.Digest == printing("b").chart().Digest, false)
}

func TestLoadingIsWithinTheLimits(t *testing.T) {
	large := files{"Chart.yaml": chartYAML, "large": strings.Repeat("x", 1<<20)}
	for name, f := range map[string]files{
		"the sum of subcharts": {"charts/a.tgz": string(large.archive()), "charts/b.tgz": string(large.archive())},
		"aliases":              {"values.yaml": "a: &a [1, 2, 3]\nb: [*a, *a, *a, *a, *a]"},
	} {
		_, err := LoadArchive(f.with("Chart.yaml", chartYAML).archive(), limit.Limits{}.With(limit.UnpackedSize, 2<<20).With(limit.Aliases, 5))
		if refusal, ok := errors.AsType[*report.Error](err); !ok || refusal.Rule != report.RuleLimit {
			t.Errorf("%s: %v", name, err)
		}
	}
}
