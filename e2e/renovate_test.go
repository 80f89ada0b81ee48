package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

func TestRenovateAcceptsThePreset(t *testing.T) {
	t.Parallel()
	preset := rig.ReadFiles(t, "../renovate")["default.json"]
	w := env.NewWorkspace(t, rig.Files{"preset.json": preset, "broken.json": strings.Replace(preset, "$each(", "$each((", 1)})
	if result := w.Renovate(t, "renovate-config-validator", "--strict", "--no-global", "preset.json"); result.ExitCode != 0 {
		t.Error(result)
	}
	if result := w.Renovate(t, "renovate-config-validator", "--strict", "--no-global", "broken.json"); result.ExitCode == 0 {
		t.Error("the validator accepts a broken query:", result)
	}
}

// renovatedConfig has every form that the preset reads, and those that it must pass over. Its sources share their
// tags and hashes, so that an edit in the wrong place shows.
const renovatedConfig = `version: 2
registries: {"HOST": {plainHTTP: true}}
sources:
  held: {git: "GIT_URL", tag: v1.0.0, commit: COMMIT}
  block:
    git: GIT_URL
    tag: v1.0.0 # a comment
    commit: COMMIT
  reversed: {commit: COMMIT, tag: "v1.0.0", git: "GIT_URL"}
  keys:
    oci: OCI_URL
    tag: 1.0.0
    digest: DIGEST
  short: {oci: "OCI_URL:1.0.0@DIGEST"}
  unused: {oci: "OCI_URL:1.0.0"}
  range: {oci: "OCI_URL", semver: 1.x}
  variable: {git: "GIT_URL", tag: "${TAG:-v1.0.0}"}
  number: {git: "GIT_URL", tag: 1.0}
  local: {git: ../base, tag: v1.0.0}
artifacts:
  - {name: held, include: [{source: held}]}
  - {name: block, include: [{source: block}]}
  - {name: reversed, include: [{source: reversed}]}
  - {name: keys, include: [{source: keys}]}
  - {name: short, include: [{source: short}]}
  - {name: range, include: [{source: range}]}
`

const renovatedCluster = `version: 2
artifacts:
  - name: block
    url: oci://registry.example.com/block
    flux: {version: v2.7.5}
    include:
      - bootstrap:
          version: v2.7.5
          baseURL: ${RELEASES}
  - {name: flow, url: "oci://registry.example.com/flow", include: [{bootstrap: {version: 2.7.5, baseURL: "${RELEASES}"}}]}
`

// renovateSettings has a Git repository stand in for Flux's releases on GitHub, and puts all bumps but one in one branch.
const renovateSettings = `{
  "extends": ["local>ci/fleet//.github/fluxpack-preset"],
  "fetchChangeLogs": "off",
  "packageRules": [
    {"matchDatasources": ["github-releases"], "matchPackageNames": ["fluxcd/flux2"],
      "overrideDatasource": "git-tags", "overridePackageName": %q},
    {"matchDepNames": ["*"], "groupName": "all"},
    {"matchDepNames": ["held"], "groupName": null}
  ]
}`

func TestRenovateBumpsWhatFluxpackAccepts(t *testing.T) {
	t.Parallel()
	manifest := func(value string) rig.Files {
		const text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: a}, data: {value: %s}}\n"
		return rig.Files{"cm.yaml": fmt.Sprintf(text, value)}
	}
	base, ociURL := env.NewWorkspace(t, nil), env.Registry.NewRepository(t)
	release := func(version string) (commit, digest string) {
		base.Write(t, manifest("v"+version))
		commit = base.Commit(t, version)
		base.Git(t, "tag", "--annotate", "--message", version, "v"+version)
		return commit, base.Push(t, ociURL+":"+version, "--path", "cm.yaml").Only(t).Digest
	}
	oldCommit, oldDigest := release("1.0.0")
	newCommit, newDigest := release("1.1.0")
	gitURL := env.Git.Host(t, base)
	flux := env.NewWorkspace(t, manifest("flux"))
	flux.Commit(t, "Flux")
	flux.Git(t, "tag", "v2.7.5")
	flux.Git(t, "tag", "v2.8.8")

	config := strings.NewReplacer(
		"HOST", env.Registry.Host, "GIT_URL", gitURL, "OCI_URL", ociURL, "COMMIT", oldCommit, "DIGEST", oldDigest,
	).Replace(renovatedConfig)
	w := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml":                config,
		"cluster/fluxpack.yaml":        renovatedCluster,
		".github/fluxpack-preset.json": rig.ReadFiles(t, "../renovate")["default.json"],
		"renovate.json":                fmt.Sprintf(renovateSettings, env.Git.Host(t, flux)),
	})
	w.Fluxpack(t, "lock")
	w.Commit(t, "Start")
	extracted := renovate(t, w)

	oci := bare(ociURL)
	equal(t, "what the queries extract", extracted, []string{
		"block git-tags " + gitURL + " v1.0.0 " + oldCommit,
		"fluxcd/flux2 github-releases fluxcd/flux2 2.7.5",
		"fluxcd/flux2 github-releases fluxcd/flux2 v2.7.5",
		"fluxcd/flux2 github-releases fluxcd/flux2 v2.7.5",
		"held git-tags " + gitURL + " v1.0.0 " + oldCommit,
		"keys docker " + oci + " 1.0.0 " + oldDigest,
		"reversed git-tags " + gitURL + " v1.0.0 " + oldCommit,
		"short docker " + oci + " 1.0.0 " + oldDigest,
		"unused docker " + oci + " 1.0.0",
	})

	bump := strings.NewReplacer("1.0.0", "1.1.0", oldCommit, newCommit, oldDigest, newDigest)
	// bumped returns the config with the text from one source up to another bumped.
	bumped := func(from, to string) string {
		start, end := strings.Index(config, "  "+from+":"), strings.Index(config, "  "+to+":")
		return config[:start] + bump.Replace(config[start:end]) + config[end:]
	}
	w.Git(t, "switch", "renovate/held-1.x")
	equal(t, "the config with one bump", rig.ReadFiles(t, w.Dir)["fluxpack.yaml"], bumped("held", "block"))
	w.Git(t, "switch", "renovate/all")
	files := rig.ReadFiles(t, w.Dir)
	equal(t, "the config with the other bumps", files["fluxpack.yaml"], bumped("block", "range"))
	equal(t, "the cluster's config", files["cluster/fluxpack.yaml"], strings.ReplaceAll(renovatedCluster, "2.7.5", "2.8.8"))

	revisions := map[string]string{}
	for _, a := range w.Build(t).Artifacts {
		revisions[a.Name] = a.Sources[0].Revision
	}
	equal(t, "the revisions that are built, with the old lock", revisions, map[string]string{
		"held": "v1.0.0@sha1:" + oldCommit, "block": "v1.1.0@sha1:" + newCommit, "reversed": "v1.1.0@sha1:" + newCommit,
		"keys": "1.1.0@" + newDigest, "short": newDigest, "range": "1.1.0@" + newDigest,
	})
	w.Fluxpack(t, "lock", "--check")

	t.Run("Flux", func(t *testing.T) {
		w := w.WithEnv("RELEASES=" + env.Releases(t))
		w.Git(t, "switch", "main")
		w.Fluxpack(t, "lock", "--config", "cluster/fluxpack.yaml")
		w.Git(t, "switch", "renovate/all")
		logHas(t, fmt.Sprint(w.Build(t, "--config", "cluster/fluxpack.yaml").Findings), "no checksum for Flux v2.8.8")
	})
}

// renovate runs Renovate on a Gitea that hosts w, and fetches its branches. It returns the dependencies that were found.
func renovate(t *testing.T, w rig.Workspace) []string {
	t.Helper()
	host := env.StartGitea(t).Host
	server := "http://" + rig.GiteaUser + ":" + rig.GiteaPassword + "@" + host
	post := func(path, body string, answer any) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server+"/api/v1"+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Content-Type", "application/json")
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if err := json.NewDecoder(resp.Body).Decode(answer); err != nil || resp.StatusCode != http.StatusCreated {
			t.Fatalf("POST %s: %s: %v", path, resp.Status, err)
		}
	}
	var token struct{ SHA1 string }
	post("/users/ci/tokens", `{"name": "renovate", "scopes": ["all"]}`, &token)
	post("/user/repos", `{"name": "fleet", "default_branch": "main"}`, &struct{}{})
	w.Git(t, "remote", "add", "origin", server+"/ci/fleet.git")
	w.Git(t, "push", "origin", "main")

	// Without a token for GitHub, Renovate passes over Flux before it sees the stand-in. This one is never sent.
	out := env.NewWorkspace(t, nil).WithEnv("RENOVATE_TOKEN="+token.SHA1, "RENOVATE_GITHUB_COM_TOKEN=unused")
	result := out.Renovate(t, "renovate", "--platform=gitea", "--endpoint=http://"+host,
		"--report-type=file", "--report-path=report.json", "ci/fleet")
	if result.ExitCode != 0 || strings.Count(result.Stdout, "PR created") != 2 {
		t.Fatal(result)
	}
	w.Git(t, "fetch", "origin")

	type dependency struct{ DepName, Datasource, PackageName, CurrentValue, CurrentDigest string }
	var report struct {
		Repositories map[string]struct {
			PackageFiles map[string][]struct{ Deps []dependency }
		}
	}
	if err := json.Unmarshal([]byte(rig.ReadFiles(t, out.Dir)["report.json"]), &report); err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, file := range report.Repositories["ci/fleet"].PackageFiles["jsonata"] {
		for _, d := range file.Deps {
			found = append(found, strings.TrimSpace(fmt.Sprintln(d.DepName, d.Datasource, d.PackageName, d.CurrentValue, d.CurrentDigest)))
		}
	}
	slices.Sort(found)
	return found
}
