package e2e_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// actionJob starts a workflow whose steps can say `uses: ./`. The action's
// directory is a link, so that a build of the checkout finds Go's cache warm.
const actionJob = `on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: |
          cp -R "$FIXTURE"/. "$CHECKOUT/action.yml" .
          ln -s "$CHECKOUT/action" action
          ln -s "$BINARY" "my fluxpack"
`

// saveSteps ends a workflow by saving what a later step can see of earlier ones.
const saveSteps = `
      - run: printenv STEPS >"$FIXTURE/steps.json"
        env:
          STEPS: ${{ toJSON(steps) }}
`

type actionStep struct {
	Outcome string
	Outputs map[string]string
}

// runAction runs steps in a job that must succeed. It returns them by id, and the log.
func runAction(t *testing.T, w rig.Workspace, steps string, args ...string) (map[string]actionStep, string) {
	t.Helper()
	result := w.Act(t, actionJob+steps+saveSteps, args...)
	if result.ExitCode != 0 {
		t.Fatal(result)
	}
	t.Log(result)
	var byID map[string]actionStep
	if err := json.Unmarshal([]byte(rig.ReadFiles(t, w.Dir)["steps.json"]), &byID); err != nil {
		t.Fatal(err)
	}
	return byID, result.Stdout + result.Stderr
}

func logHas(t *testing.T, log string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(log, text) {
			t.Errorf("the log lacks %q", text)
		}
	}
}

func TestActionPushes(t *testing.T) {
	t.Parallel()
	cert := env.NewCertificate(t)
	registry := env.NewPrivateRegistry(t, cert, rig.Access{User: "ci", Password: registryPassword})
	url := registry.NewRepository(t)
	const odd = `it's "odd" $(touch $FIXTURE_RAN) ` + "`touch $FIXTURE_RAN`"
	w := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml":  fmt.Sprintf(privatePublisher, registry.Host, "", url),
		"deploy/cm.yaml": configMap("shop", "one"),
		odd + "/cm.yaml": configMap("shop", "two"),
		"broken/cm.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a: b\n",
	})
	w = w.WithEnv("SSL_CERT_FILE="+cert.CertFile, "FIXTURE_RAN="+w.Path("ran"))
	step := func(id, inputs string) string {
		return fmt.Sprintf(`
      - id: %s
        uses: ./
        continue-on-error: true
        with: {binary: my fluxpack, username: ci, password: "${{ secrets.PASSWORD }}", %s}`, id, inputs)
	}
	steps, log := runAction(t, w,
		step("first", `tags: "latest\nv1"`)+
			step("second", `tags: "latest, v1"`)+
			step("added", `tags: "latest, v2"`)+
			step("diff", fmt.Sprintf("command: diff, url: %q, path: %q", url, odd))+
			step("path", fmt.Sprintf(`url: %q, path: %q, args: "--annotations\nnote=a b"`, url+":odd", odd))+
			step("tag", fmt.Sprintf("tags: %q", odd))+
			step("broken", fmt.Sprintf("url: %q, path: broken", url)),
		"--secret", "PASSWORD="+registryPassword)

	w.Tool(t, "crane", "auth", "login", registry.Host, "--username", "ci", "--password", registryPassword)
	digest := func(tag string) string { return strings.TrimSpace(w.Tool(t, "crane", "digest", bare(url)+":"+tag)) }
	latest := digest("latest")
	equal(t, "the second tag", digest("v1"), latest)
	for id, want := range map[string][]string{
		"first":  {"success", "true", latest, url + "@" + latest},
		"second": {"success", "false", latest, url + "@" + latest},
		"path":   {"success", "true", digest("odd"), url + "@" + digest("odd")},
		"diff":   {"success", "true"},
		"tag":    {"failure"},
		"broken": {"failure"},
	} {
		s := steps[id]
		equal(t, id, []string{s.Outcome, s.Outputs["changed"], s.Outputs["digest"], s.Outputs["url"]}[:len(want)], want)
	}
	for id, want := range map[string][]string{"first": {"true", "true"}, "added": {"true", "false"}} {
		equal(t, "changes of "+id, []string{steps[id].Outputs["changed"], steps[id].Outputs["content-changed"]}, want)
	}
	var report rig.Report
	if err := json.Unmarshal([]byte(steps["second"].Outputs["report"]), &report); err != nil {
		t.Fatal(err)
	}
	equal(t, "the report's status", report.Only(t).Status, "unchanged")
	equal(t, "the report's file", filepath.Ext(steps["second"].Outputs["report-file"]), ".json")
	logHas(t, log, "::error file=broken/cm.yaml,line=4", "$(touch $FIXTURE_RAN)")
	logHas(t, w.Tool(t, "crane", "manifest", bare(url)+":odd"), `"note":"a b"`)
	if _, err := os.Stat(w.Path("ran")); err == nil {
		t.Error("a shell ran part of an input")
	}
}

func TestActionStaysOnPath(t *testing.T) {
	t.Parallel()
	w := env.NewWorkspace(t, rig.Files{"deploy/cm.yaml": configMap("shop", "one")})
	for _, inputs := range []string{"command: none", "command: check, path: deploy, add-to-path: true"} {
		steps, _ := runAction(t, w, fmt.Sprintf(`
      - {uses: ./, with: {binary: my fluxpack, command: version}}
      - {id: before, continue-on-error: true, run: 'cmp "$(command -v fluxpack)" "$BINARY"'}
      - {uses: ./, with: {binary: my fluxpack, %s}}
      - {id: after, run: 'fluxpack push %s --path deploy'}`, inputs, env.Registry.NewRepository(t)))
		equal(t, "fluxpack on PATH before "+inputs, steps["before"].Outcome, "failure")
		equal(t, "the output of a step after "+inputs, steps["after"].Outputs["content-changed"], "true")
	}
}

func TestActionCommentsWithTheJobToken(t *testing.T) {
	t.Parallel()
	posted := make(chan string, 10)
	api := http.NewServeMux()
	api.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"login": "bot"}`) })
	api.HandleFunc("/repos/team/shop/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			posted <- r.Header.Get("Authorization") + " " + string(body)
		}
		_, _ = io.WriteString(w, "[]")
	})
	github := httptest.NewServer(api)
	t.Cleanup(github.Close)

	w := env.NewWorkspace(t, rig.Files{"deploy/cm.yaml": configMap("shop", "one"), "event.json": `{"pull_request": {"number": 7}}`})
	runAction(t, w, fmt.Sprintf(`
      - run: test "$GITHUB_API_URL" = %s
      - {uses: ./, with: {binary: my fluxpack, command: diff, comment: true, url: %q, path: deploy}}`,
		github.URL, env.Registry.NewRepository(t)),
		"pull_request", "--eventpath", w.Path("event.json"), "--env", "GITHUB_API_URL="+github.URL, "--env", "GITHUB_REPOSITORY=team/shop")
	if len(posted) != 1 {
		t.Fatalf("%d comments were posted, want 1", len(posted))
	}
	logHas(t, <-posted, "Bearer job-token ", "ConfigMap")
}

// releaseFiles returns a good release 1.0.0, and a 1.0.1 whose archive is not
// the one that its checksums describe. Their program starts the binary under test.
func releaseFiles(t *testing.T) rig.Files {
	t.Helper()
	const program = "#!/bin/sh\nexec \"$BINARY\" \"$@\"\n"
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	err := files.WriteHeader(&tar.Header{Name: "fluxpack", Mode: 0o755, Size: int64(len(program))})
	_, errWrite := files.Write([]byte(program))
	equal(t, "errors of packing", []error{err, errWrite, files.Close(), zipped.Close()}, make([]error, 4))

	assets := rig.Files{}
	for version, listed := range map[string][]byte{"1.0.0": archive.Bytes(), "1.0.1": []byte("other")} {
		name := fmt.Sprintf("fluxpack_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
		dir := "download/v" + version + "/"
		assets[dir+name] = archive.String()
		assets[dir+"fluxpack_"+version+"_checksums.txt"] = fmt.Sprintf("%x  %s\n", sha256.Sum256(listed), name)
	}
	return assets
}

func serveReleases(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.FileServer(http.Dir(env.NewWorkspace(t, releaseFiles(t)).Dir)))
	t.Cleanup(server.Close)
	return server.URL
}

func TestActionGetsItsBinary(t *testing.T) {
	t.Parallel()
	// The build uses this machine's caches, and asks no proxy.
	settings, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	if err != nil {
		t.Fatal(err)
	}
	values := strings.Split(string(settings), "\n")
	w := env.NewWorkspace(t, rig.Files{"deploy/cm.yaml": configMap("shop", "one")}).WithEnv(
		"GOCACHE="+values[0], "GOMODCACHE="+values[1], "GOFLAGS="+values[2], "GOPROXY=off", "FLUXPACK_RELEASES_URL="+serveReleases(t))
	step := func(id, inputs string) string {
		return fmt.Sprintf(`
      - {id: %s, uses: ./, continue-on-error: true, with: {command: check, path: deploy, %s}}`, id, inputs)
	}
	steps, log := runAction(t, w,
		step("downloaded", "version: v1.0.0")+
			step("cached", "version: 1.0.0")+
			step("tampered", "version: 1.0.1")+
			step("absent", "version: 2.0.0")+
			step("vague", "version: latest")+
			step("missing", "binary: nowhere")+`
      - run: echo more | tee -a "$RUNNER_TOOL_CACHE"/fluxpack/1.0.0/*.tar.gz`+
			step("spoiled", "version: 1.0.0")+
			step("built", ""))

	for id, want := range map[string]string{
		"downloaded": "success", "cached": "success", "built": "success",
		"tampered": "failure", "absent": "failure", "vague": "failure", "missing": "failure", "spoiled": "failure",
	} {
		equal(t, id, steps[id].Outcome, want)
		equal(t, id+" has a report", steps[id].Outputs["report"] != "", want == "success")
	}
	for _, text := range []string{
		"Downloaded fluxpack 1.0.0", "1.0.0 from the tool cache", "Building fluxpack", "The downloaded fluxpack_1.0.1",
		"Cannot download fluxpack 2.0.0", "version cannot be latest", "names nowhere", "The cached fluxpack_1.0.0",
	} {
		equal(t, "lines with "+text, strings.Count(log, text), 1)
	}
}

// install runs the Action's first step on a runner without Go. act cannot give a local action a ref.
func install(t *testing.T, variables ...string) (log string, succeeded bool) {
	t.Helper()
	temp, withoutGo := t.TempDir(), t.TempDir()
	for _, name := range []string{"awk", "cp", "curl", "gzip", "mkdir", "mktemp", "mv", "sha256sum", "tar"} {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "linking "+name, os.Symlink(path, filepath.Join(withoutGo, name)), nil)
	}
	script := exec.CommandContext(t.Context(), "bash", "../action/install.sh")
	script.Env = append([]string{
		"PATH=" + withoutGo, "RUNNER_OS=Linux", "RUNNER_ARCH=" + map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH],
		"RUNNER_TEMP=" + temp, "GITHUB_OUTPUT=" + filepath.Join(temp, "output"),
	}, variables...)
	out, err := script.CombinedOutput()
	return string(out), err == nil
}

func TestActionFollowsItsRef(t *testing.T) {
	t.Parallel()
	releases := serveReleases(t)
	for ref, want := range map[string][]string{
		"v1.0.0": {"Downloaded fluxpack 1.0.0"},
		"v1.0.1": {"does not match its checksum"},
		"v2.0.0": {"built from the same tag", "Go is not on PATH"},
		"main":   {"Go is not on PATH"},
	} {
		log, succeeded := install(t, "FLUXPACK_RELEASES_URL="+releases, "FLUXPACK_ACTION_REF="+ref)
		equal(t, ref+" succeeds", succeeded, ref == "v1.0.0")
		logHas(t, log, want...)
	}
}

func TestActionWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	action, err := os.ReadFile("../action.yml")
	if err != nil {
		t.Fatal(err)
	}
	// As a local action, it has its inputs and outputs checked too.
	files, names := rig.Files{"action.yml": string(action), ".git/HEAD": ""}, []string(nil)
	for prefix, dir := range map[string]string{"example-": "../examples/github", "": "../.github/workflows"} {
		for name, text := range rig.ReadFiles(t, dir) {
			name = ".github/workflows/" + prefix + name
			files[name], names = strings.ReplaceAll(text, "fluxpack/fluxpack@v1.0.0", "./"), append(names, name)
		}
	}
	if result := env.NewWorkspace(t, files).Actionlint(t, names...); result.ExitCode != 0 {
		t.Error(result)
	}
}
