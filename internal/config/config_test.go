package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), DefaultFile)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"HOST": "r.example.com", "EMPTY": "", "TOKEN": "hunter2", "NOTE": "fix {app}"}
	return Load(file, func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}, limit.Limits{})
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// artifact starts a config whose line 4 is the next key of its one artifact.
const artifact = "version: 1\nartifacts:\n  - name: web\n"

const included = "    include: [{}]\n"

func source(keys string) string {
	return "sources:\n  s: {" + keys + "}\n" + artifact + included
}

func TestErrorsNamePlaceAndRemedy(t *testing.T) {
	for name, tc := range map[string]struct{ text, at, want string }{
		"misspelt key":      {artifact + "    inclde: []\n", "4:5", `did you mean "include"?`},
		"key of other tool": {artifact + "    include: [{from: a}]\n", "4:16", `did you mean "fromPath"?`},
		"unheard-of key":    {artifact + "    colour: red\n", "4:5", "the keys here are name, url"},
		"repeated key":      {artifact + "    name: api\n", "4:5", "the one on line 3"},
		"merged text":       {artifact + "    <<: [a]\n", "4:10", "<< must be a mapping"},
		"merged twice":      {artifact + "    <<: {url: 'oci://h/a', url: b}\n", "4:28", "url is given twice"},
		"misplaced alias":   {"sources:\n  a: {git: &x a}\n  b: {path: b, git: *x}\n" + artifact + included, "3:16", "both path and git"},
		"bare capture":      {"version: 1\nartifacts:\n  - name: {app}\n", "3:11", `quote it: "{app}"`},
		"capture and text":  {"version: 1\nartifacts:\n  - each: a\n    name: {app}-dev\n", "4:11", `quote it: "{app}-dev"`},
		"capture in flow":   {artifact + "    include: [{fromPath: apps/{app}}]\n", "4:26", `quote it: "apps/{app}"`},
		"variable in flow":  {artifact + "    tags: [${TAG}]\n", "4:12", `quote it: "${TAG}"`},
		"bare star":         {artifact + "    include:\n      - fromPath: *.yaml\n", "5:19", `quote it: "*.yaml"`},
		"bare negation":     {artifact + "    include:\n      - ignore:\n          - !logo.png\n", "6:13", `quote it: "!logo.png"`},
		"tab":               {artifact + "\turl: x\n", "4:1", "indent with spaces"},
		"no-break space":    {artifact + "    url:\u00a0x\n" + included, "4:9", "no-break space"},
		"pasted fence":      {"```yaml\n" + artifact, "1:1", "code fence"},
		"overlay and split": {artifact + "    include: [{overlay: a, split: true}]\n", "4:35", "does not go with overlay"},
		"misspelt spec":     {artifact + "    paths: [{path: a, spec: {targetNamspace: b}}]\n", "4:30", `did you mean "targetNamespace"?`},
		"bad interval":      {artifact + "    flux: {kustomization: {interval: 10}}\n", "4:38", "such as 30s"},
		"half a reference":  {artifact + "    flux: {kustomization: {dependsOn: [{namespace: a}]}}\n", "4:40", "has no name"},
		"unknown rule":      {artifact + "    check: {skip: [plain-secrets]}\n", "4:20", `did you mean "plain-secret"?`},
		"bad replaces":      {artifact + "    flux: {replaces: [flux-system]}\n", "4:23", "KIND/NAME"},
		"scalar for list":   {artifact + "    tags: v1\n", "4:11", "must be a list"},
		"yes for true":      {artifact + "    contentTag: yes\n", "4:17", "true or false"},
		"no value":          {artifact + "    url:\n", "4:9", "url has no value"},
		"unset variable":    {artifact + "    url: oci://${NOPE}/a\n", "4:10", "NOPE is not set"},
		"empty variable":    {source(`git: x, branch: "${EMPTY}"`), "2:23", "branch is empty once"},
		"workflow syntax":   {artifact + "    url: ${{ github.repository }}\n", "4:10", "environment variable"},
		"plus in tag":       {artifact + "    tags: [1.4.0+ci.7]\n" + included, "4:11", "holds a '+'"},
		"content tag":       {artifact + "    tags: [content-0123456789abcdef]\n" + included, "4:11", "must never move"},
		"tag in url":        {artifact + "    url: oci://h/r:v1\n" + included, "4:10", "list tags under"},
		"password in url":   {artifact + "    url: oci://me:${TOKEN}@h/r\n" + included, "4:10", "cannot hold credentials"},
		"unknown capture":   {artifact + "    url: oci://h/{ap}\n    each: a/{app}\n" + included, "4:10", "use {app}"},
		"fromPath escapes":  {artifact + "    include: [{fromPath: ../x}]\n", "4:26", "leaves its root"},
		"toPath escapes":    {artifact + "    include: [{toPath: a/../../x}]\n", "4:24", "leaves its root"},
		"split escapes":     {artifact + "    include: [{split: {from: a, to: ../a}}]\n", "4:37", "leaves its root"},
		"half a split":      {artifact + "    include: [{split: {from: a}}]\n", "4:23", "both from and to"},
		"bad conflict":      {artifact + "    include: [{onConflict: win}]\n", "4:28", "overwrite, keep, merge"},
		"unknown source":    {"sources: {base: {path: b}}\n" + artifact + "    include: [{source: bsae}]\n", "5:24", `did you mean "base"?`},
		"two kinds":         {source("path: a, git: b"), "2:21", "both path and git"},
		"two selectors":     {source("git: a, branch: b, tag: c"), "2:31", "both branch and tag"},
		"foreign key":       {source("oci: oci://h/r, branch: b"), "2:31", "does not apply"},
		"selector twice":    {source(`oci: "oci://h/r:a", tag: b`), "2:32", "in its URL and by tag"},
		"short commit":      {source("git: a, commit: abc123"), "2:23", "whole hash"},
		"password as name":  {source(`git: a, auth: {passwordEnv: "hunter2!"}`), "2:35", "not its value"},
		"no version":        {"artifacts: [{name: a, include: [{}]}]\n", "1:1", "version: 2"},
		"later version":     {"version: 3\nartifacts: [{name: a, include: [{}]}]\n", "1:10", "upgrade"},
		"two documents":     {artifact + included + "---\nversion: 1\n", "5", "one YAML document"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, tc.text)
			found := report.Findings(err)
			if len(found) != 1 {
				t.Fatalf("want one finding, got %+v", found)
			}
			got := found[0].Place.String() + ": " + found[0].Message + "; " + found[0].Remedy
			if !strings.HasPrefix(got, DefaultFile+":"+tc.at+": ") || !strings.Contains(got, tc.want) {
				t.Errorf("got %s\nwant %q at %s", got, tc.want, tc.at)
			}
			if strings.Contains(got, "hunter2") {
				t.Errorf("a credential is in %s", got)
			}
		})
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	_, err := load(t, artifact+"    colour: red\n    tags: v1\n    url: oci://${NOPE}/a\n")
	if got := report.Findings(err); len(got) != 3 {
		t.Errorf("want three findings, got %+v", got)
	}
}

func TestAliasesCannotLoopOrExplode(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for _, step := range []string{"01", "12", "23", "34", "45", "56", "67", "78"} {
		bomb += "a" + step[1:] + ": &a" + step[1:] + " [" + strings.Repeat("*a"+step[:1]+", ", 8) + "]\n"
	}
	for _, text := range []string{bomb, "artifacts: &a [*a]\n"} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), "alias") {
			t.Errorf("got %v", err)
		}
	}
}

func TestValuesAreReadAsTyped(t *testing.T) {
	c := mustLoad(t, `version: 1
sources:
  a: &git {git: "https://${HOST}/a.git", tag: 1.10}
  b: {<<: *git, tag: "${EMPTY:-main}"}
  c: {git: ../c, commit: 1234567890123456789012345678901234567890}
artifacts:
  - name: web
    annotations: {literal: "$${HOST}"}
    include: [{fromPath: "${HOST}", toPath: /}]
`)
	a := c.Artifacts[0]
	got := []string{
		c.Sources["a"].Tag, c.Sources["b"].Git, c.Sources["b"].Tag, c.Sources["c"].Git, c.Sources["c"].Commit,
		a.Annotations["literal"], a.Include[0].FromPath, a.Include[0].ToPath, a.Tags[0],
	}
	want := []string{
		"1.10", "https://r.example.com/a.git", "main", filepath.Join(filepath.Dir(c.Dir), "c"), "1234567890123456789012345678901234567890",
		"${HOST}", "${HOST}", ".", "latest",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCapturesAndVariablesStayText(t *testing.T) {
	c := mustLoad(t, `version: 1
artifacts:
  - each: "{env}/{app}/"
    name: "{env}"
    annotations: {app: "{app}", note: "${NOTE}"}
    include: [{fromPath: "{env}/{app}"}]
`)
	a, err := c.Artifacts[0].Expand(pattern.Captures{"env": "dev", "app": "${TOKEN}*"})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{"app": "${TOKEN}*", "note": "fix {app}"}, a.Annotations); diff != "" {
		t.Error(diff)
	}
	from, err := pattern.Parse(a.Include[0].FromPath)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := from.Literal(); got != "dev/${TOKEN}*" {
		t.Errorf("fromPath is %q", got)
	}
}

func TestSpecsMergeMapsAndReplaceLists(t *testing.T) {
	a := mustLoad(t, artifact+included+`    flux:
      kustomization: {prune: true, components: [a, b], postBuild: {substitute: {PORT: 80, ZONE: a}}}
    paths:
      - path: "{app}"
        spec: {prune: false, components: ["{app}"], postBuild: {substitute: {ZONE: "${ZONE}"}}}
`).Artifacts[0]
	got, err := yaml.Marshal(a.SpecOf(&a.Paths[0], pattern.Captures{"app": "web"}).Node())
	if err != nil {
		t.Fatal(err)
	}
	want := "components:\n    - web\npostBuild:\n    substitute:\n        PORT: \"80\"\n        ZONE: ${ZONE}\nprune: false\n"
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func TestSkipCovers(t *testing.T) {
	f := report.Finding{Rule: "plain-secret", Place: report.Place{File: "apps/dev/secret.yaml"}}
	for text, want := range map[string]bool{
		"plain-secret": true, "plain-secret:apps/dev": true, "plain-secret:apps/*/secret.yaml": true, "plain-secret:secret.*": true,
		"build": false, "plain-secret:apps/prod/**": false, "plain-secret:dev/secret.yaml": false,
	} {
		if skip, err := ParseSkip(text); err != nil || skip.Covers(f) != want {
			t.Errorf("%s: %v, want %v", text, err, want)
		}
	}
}

func TestAdviceToQuoteAURLHidesItsCredentials(t *testing.T) {
	_, err := load(t, source("http: https://me:hunter2@example.com/a?token=hunter2&v=${HOST}"))
	if got := fmt.Sprint(report.Findings(err)); !strings.Contains(got, "quote it") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}
