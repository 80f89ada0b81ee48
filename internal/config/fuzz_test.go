package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

const everyKind = `version: 1
registries: {r.example.com: {plainHTTP: true}}
sources:
  g: {git: "https://ci:${TOKEN}@example.com/r.git", semver: 1.x, auth: {username: a, passwordEnv: P}}
  o: {oci: "oci://r.example.com/a:v1", verify: {key: cosign.pub}}
  b: {bucket: s3://b/p, region: "${REGION:-x}"}
artifacts:
  - each: {match: "apps/{app}/", exclude: [apps/old]}
    name: "{app}"
    url: "oci://r.example.com/{app}"
    include: [&in {source: g, fromPath: "apps/{app}", toPath: a/b, split: {from: "{n}.yaml", to: "{n}/"}}, {overlay: x}]
    paths: [{path: "a/{p}", spec: {interval: 1m, dependsOn: [{name: "{p}"}]}}]
  - name: all
    url: oci://r.example.com/all
    include: [{sync: "*", toPath: apps}, {bootstrap: {version: v2.8.8}}, {fromPath: a, as: b, onConflict: merge}]
    check: {maxDelete: 10%, skip: ["empty:a/*"]}
    flux: {replaces: [GitRepository/flux-system], kustomization: {prune: false}}
`

// FuzzLoad wants of any text either errors that say where they are, or a config
// whose destinations stay inside the artifact.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		everyKind, texttest.Saved(artifact + included)["PowerShell UTF-16"], "", "&a [*a]", "a: {<<: *b}", artifact + "\tx: {y}",
		artifact + "    include: [{toPath: ../a, as: ../b}]\n",
	} {
		f.Add(seed)
	}
	file := filepath.Join(f.TempDir(), DefaultFile)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(file, func(name string) (string, bool) {
			return map[string]string{"TOKEN": "hunter2"}[name], name == "TOKEN"
		}, limit.Limits{})
		for _, found := range report.Findings(err) {
			if found.Rule == report.RuleOther || found.File != DefaultFile || found.Message == "" ||
				strings.Contains(found.Message+found.Remedy, "%!") && !strings.Contains(text, "%") {
				t.Errorf("an error lacks its rule, its place or its words: %+v", found)
			}
		}
		if err != nil {
			if text == everyKind {
				t.Fatal(err)
			}
			return
		}
		for _, a := range c.Artifacts {
			a.AnyMatch()
			for _, in := range a.Include {
				if a.Name == "" || tree.Escapes(in.ToPath) || tree.Escapes(in.As) || tree.Escapes(in.Overlay) {
					t.Errorf("artifact %q was accepted with %+v", a.Name, in)
				}
			}
		}
	})
}
