package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestConfigAsPeopleSaveIt(t *testing.T) {
	digits, exponent := strings.Repeat("0123456789", 4), "1234e"+strings.Repeat("5", 35)
	text := fmt.Sprintf(`# Déploiement
version: 1
sources:
  a: {git: ./r, tag: 1.10}
  b: {git: ./r, branch: 1.0}
  c: {git: ./r, commit: %s}
  d: {git: ./r, commit: %s}
artifacts:
  - name: 010
    tags: [1.10, 010, 1e3, true]
    flux:
      version: 2.10
    include:
      - fromPath: données/日本
`, digits, exponent)
	forms := texttest.Saved(text)
	forms["trailing blanks"] = strings.ReplaceAll(text, "\n", " \t\n")
	forms["JSON with tabs"] = strings.ReplaceAll(fmt.Sprintf(`{"version": 1,
 "sources": {"a": {"git": "./r", "tag": 1.10}, "b": {"git": "./r", "branch": 1.0},
  "c": {"git": "./r", "commit": %q}, "d": {"git": "./r", "commit": %q}},
 "artifacts": [{"name": "010", "tags": [1.10, "010", 1e3, true], "flux": {"version": 2.10},
  "include": [{"fromPath": "donn\u00e9es/日本"}]}]}`, digits, exponent), " ", "\t")

	want := []string{"1.10", "1.0", digits, exponent, "010", "2.10", "données/日本", "1.10", "010", "1e3", "true"}
	for form, saved := range forms {
		t.Run(form, func(t *testing.T) {
			c := mustLoad(t, saved)
			s, a := c.Sources, c.Artifacts[0]
			got := append([]string{s["a"].Tag, s["b"].Branch, s["c"].Commit, s["d"].Commit, a.Name, a.Flux.Version, a.Include[0].FromPath},
				a.Tags...)
			if !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestMistypedConfigNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		artifact + "    url: caf\xe9\n":          "4:13: this is not valid YAML: the line is not UTF-8",
		"{\n\t\"version\": \"\\/\"\n}":           `2:14: this is not valid YAML: the line has JSON's escape \/`,
		source("git: ./r, commit: 1234567"):      `commit "1234567" is not 40 hex digits`,
		source("git: ./r, commit: 1234e56"):      `commit "1234e56" is not 40 hex digits`,
		"version: 1.0\nartifacts: [{name: a}]\n": "write digits alone",
	} {
		_, err := load(t, text)
		if found := report.Findings(err); len(found) == 0 ||
			!strings.Contains(fmt.Sprintf("%s: %s; %s", found[0].Place, found[0].Message, found[0].Remedy), want) {
			t.Errorf("%q: got %v, want %q", text, found, want)
		}
	}
}
