package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const (
	gitlabUser     = "gitlab-ci-token"
	gitlabPassword = "glcbt-job-token"
)

// gitlabProject is a checkout whose pipelines gitlab-ci-local runs, with a
// registry that demands the job's password.
type gitlabProject struct {
	rig.Workspace
	host, tools string
	// jobs, unless it is "", names the only ones to run, as a person would start them.
	jobs string
}

func newGitlabProject(t *testing.T, files rig.Files) gitlabProject {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		t.Skipf("NOT TESTED: gitlab-ci-local needs Node: %v", err)
	}
	install := exec.CommandContext(t.Context(), "./install.sh", "gitlab")
	install.Stderr = os.Stderr
	tools, err := install.Output()
	if err != nil {
		t.Fatal(err)
	}
	cert := env.NewCertificate(t)
	host := env.NewPrivateRegistry(t, cert, rig.Access{User: gitlabUser, Password: gitlabPassword}).Host
	w := env.NewWorkspace(t, files).WithEnv("SSL_CERT_FILE=" + cert.CertFile)
	for name, content := range rig.ReadFiles(t, "../templates") {
		w.Write(t, rig.Files{"templates/" + name: content})
	}
	// gitlab-ci-local reads components from the checkout, and asks no server,
	// when they are the project's own and of the current commit.
	w.Write(t, rig.Files{
		".gitlab-ci.yml": strings.ReplaceAll(files[".gitlab-ci.yml"], "@VERSION", "@$CI_COMMIT_SHA"),
		".gitignore":     "/.gitlab-ci-local/\n",
	})
	w.Commit(t, "Start")
	w.Git(t, "remote", "add", "origin", "https://"+host+"/platform/fluxpack.git")
	w.Git(t, "update-ref", "refs/remotes/origin/main", "HEAD")
	w.Git(t, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
	return gitlabProject{Workspace: w, host: host, tools: filepath.Join(strings.TrimSpace(string(tools)), "bin")}
}

// run runs a pipeline of the checkout, which must pass or fail as told, and returns its log.
func (p gitlabProject) run(t *testing.T, passes bool, variables ...string) string {
	t.Helper()
	values := map[string]string{}
	for _, variable := range append([]string{
		"CI_REGISTRY=" + p.host, "CI_REGISTRY_IMAGE=" + p.host + "/Team/Shop",
		"CI_REGISTRY_USER=" + gitlabUser, "CI_REGISTRY_PASSWORD=" + gitlabPassword,
	}, variables...) {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		t.Fatal(err)
	}
	p.Write(t, rig.Files{".gitlab-ci-local-variables.yml": string(encoded)})
	out := t.TempDir()
	p.WithEnv("TOOLS="+p.tools, "OUT="+out, "JOBS="+p.jobs).Shell(t, env.Cluster, `
		rm -rf .gitlab-ci-local
		PATH=$TOOLS:$PATH gitlab-ci-local --force-shell-executor --shell-isolation --no-artifacts-to-source $JOBS \
			>"$OUT/log" 2>&1 || touch "$OUT/failed"`)
	result := rig.ReadFiles(t, out)
	if _, failed := result["failed"]; failed == passes {
		t.Fatalf("the pipeline passed: %t, want %t\n%s", !failed, passes, result["log"])
	}
	if strings.Contains(result["log"], gitlabPassword) {
		t.Errorf("the log shows the password:\n%s", result["log"])
	}
	return result["log"]
}

// fluxpack runs a command outside the pipeline, with the job's credentials.
func (p gitlabProject) fluxpack(t *testing.T, args ...string) string {
	t.Helper()
	return p.WithEnv("CI_REGISTRY="+p.host, "CI_REGISTRY_USER="+gitlabUser, "CI_REGISTRY_PASSWORD="+gitlabPassword).
		Fluxpack(t, args...)
}

// crane asks the registry with another client than the one under test.
func (p gitlabProject) crane(t *testing.T, command, path string) string {
	t.Helper()
	w := p.WithEnv("DOCKER_CONFIG=" + t.TempDir()) // jobs must not find this login
	w.Tool(t, "crane", "auth", "login", p.host, "--username", gitlabUser, "--password", gitlabPassword)
	return strings.TrimSpace(w.Tool(t, "crane", command, p.host+path))
}

func (p gitlabProject) digest(t *testing.T, reference string) string {
	t.Helper()
	return p.crane(t, "digest", "/team/shop/"+reference)
}

// faultyFiles returns the files that a job's Code Quality report names.
func (p gitlabProject) faultyFiles(t *testing.T, command string) []string {
	t.Helper()
	var entries []struct{ Location struct{ Path string } }
	files := rig.ReadFiles(t, p.Path(".gitlab-ci-local/artifacts/fluxpack-"+command+"/.fluxpack"))
	if err := json.Unmarshal([]byte(files[command+"-code-quality.json"]), &entries); err != nil {
		t.Fatalf("no Code Quality report: %v\n%v", err, files)
	}
	var paths []string
	for _, entry := range entries {
		paths = append(paths, entry.Location.Path)
	}
	return slices.Compact(paths)
}

func gitlabLogHas(t *testing.T, log string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %q:\n%s", want, log)
		}
	}
}

// gitlabInclude returns an item of "include". Inputs are the inside of a YAML flow map.
func gitlabInclude(component, inputs string) string {
	return fmt.Sprintf("  - component: $CI_SERVER_FQDN/platform/fluxpack/%s@VERSION\n    inputs: {image: unused, %s}\n", component, inputs)
}

func TestGitLabExample(t *testing.T) {
	t.Parallel()
	files := rig.ReadFiles(t, "../examples/gitlab")
	p := newGitlabProject(t, files)

	log := p.run(t, true)
	digest := p.digest(t, "manifests:latest")
	outputs := fmt.Sprintf("digest=%s url=oci://%s/team/shop/manifests@%[1]s changed=", digest, p.host)
	gitlabLogHas(t, log, outputs+"true content=true")
	equal(t, "the commit's tag", p.digest(t, "manifests:"+p.Git(t, "rev-parse", "HEAD")[:8]), digest)
	gitlabLogHas(t, p.run(t, true), outputs+"false content=false")
	p.Git(t, "commit", "--allow-empty", "--message", "Change nothing")
	gitlabLogHas(t, p.run(t, true), outputs+"true content=false")

	mergeRequest := []string{
		"CI_PIPELINE_SOURCE=merge_request_event", "CI_COMMIT_BRANCH=",
		"CI_MERGE_REQUEST_PROJECT_ID=1", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=1",
	}
	denied := slices.Concat(mergeRequest, []string{"CI_REGISTRY_PASSWORD=wrong"})
	fork := slices.Concat(denied, []string{"CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2"})
	forkWithBase := slices.Concat(fork, []string{"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + p.Git(t, "rev-parse", "HEAD")})
	p.Write(t, rig.Files{"deploy/settings.yaml": strings.Replace(files["deploy/settings.yaml"], "hello", "bonjour", 1)})
	gitlabLogHas(t, p.run(t, true, mergeRequest...), "bonjour")
	gitlabLogHas(t, p.run(t, false, denied...), "FAIL 3")
	gitlabLogHas(t, p.run(t, true, forkWithBase...), "bonjour")
	gitlabLogHas(t, p.run(t, true, fork...), "only the checks run")
	equal(t, "a sound fork's faults", p.faultyFiles(t, "diff"), nil)

	p.Write(t, rig.Files{"deploy/settings.yaml": "kind: ConfigMap\nmetadata: [\n"})
	gitlabLogHas(t, p.run(t, false, fork...), "FAIL 2")
	equal(t, "a broken fork's faults", p.faultyFiles(t, "diff"), []string{"deploy/settings.yaml"})
	gitlabLogHas(t, p.run(t, false), "FAIL 2")
	equal(t, "a broken push's faults", p.faultyFiles(t, "push"), []string{"deploy/settings.yaml"})
	equal(t, "the tag after all that", p.digest(t, "manifests:latest"), digest)
}

func TestGitLabWithoutConfig(t *testing.T) {
	t.Parallel()
	const dir = "it's a \"dir\" $(touch ran) `touch ran`; *"
	target := fmt.Sprintf(`url: "oci://$CI_REGISTRY_IMAGE/Apps:RC-1", path: %q, split: true, rules: [{when: on_success}]`, dir)
	p := newGitlabProject(t, rig.Files{
		dir + "/web.yaml": configMap("web", "1"),
		".gitlab-ci.yml": "include:\n" +
			gitlabInclude("push", target+`, stage: build, tags: "one  Two", sign-key: cosign.key, args: --skip no-namespace`) +
			gitlabInclude("diff", target+", comment: true") +
			"after: {stage: deploy, needs: [fluxpack-diff], script: ['echo changed=$FLUXPACK_CHANGED']}\n",
	})
	p.Workspace = p.WithEnv("COSIGN_PASSWORD=secret")
	p.Tool(t, "cosign", "generate-key-pair")
	p.Commit(t, "Add keys")

	gitlabLogHas(t, p.run(t, true), "changed=false")
	for _, tag := range []string{"one", "Two"} {
		equal(t, "the tag "+tag, p.digest(t, "apps:"+tag), p.digest(t, "apps:RC-1"))
	}
	url := "oci://" + p.host + "/team/shop/apps:RC-1"
	p.fluxpack(t, "verify", url, "--key", "cosign.pub")
	p.fluxpack(t, "pull", url, "pulled")
	equal(t, "files", slices.Sorted(maps.Keys(rig.ReadFiles(t, p.Path("pulled")))), []string{"web/web.yaml"})
}

func TestGitLabRunsOtherCommands(t *testing.T) {
	t.Parallel()
	const dir = "it's a $(touch ran) *"
	run := func(job, stage, inputs string) string {
		return gitlabInclude("run", fmt.Sprintf("job-name: %s, stage: %s, rules: [{when: on_success}], %s", job, stage, inputs))
	}
	files := rig.ReadFiles(t, "../examples/gitlab")
	files[".gitlab-ci.yml"] = "include:\n" +
		gitlabInclude("push", "stage: build") +
		run("promote", "test", "command: promote, tags: production, args: --from .fluxpack/push.json") +
		run("differ", "test", "command: diff, tags: absent") +
		run("render", "test", "command: render sync, artifacts: shop, save-output: true") +
		run("pull", "deploy", fmt.Sprintf(`command: pull, url: "oci://$CI_REGISTRY_IMAGE/manifests:production", args: %q`,
			dir+"\n--debug\n")) +
		"after: {stage: deploy, needs: [render, promote], script: ['cat .fluxpack/render.out .fluxpack/promote.env']}\n"
	p := newGitlabProject(t, files)

	gitlabLogHas(t, p.run(t, true), "kind: OCIRepository", "FLUXPACK_CONTENT_CHANGED=true", "Files are in "+dir)
	equal(t, "the promoted tag", p.digest(t, "manifests:production"), p.digest(t, "manifests:latest"))
}

func TestGitLabRefusals(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ component, inputs, want string }{
		"tag-command":  {"push", `tags: "$(touch ran)"`, `"$(touch"`},
		"tag-quotes":   {"push", `tags: "a';>ran;'b"`, `a';>ran;'b`},
		"tag-glob":     {"push", `tags: "dep*"`, `"dep*"`},
		"name-glob":    {"diff", `artifacts: "dep*"`, `"dep*"`},
		"name-flag":    {"push", `artifacts: --no-check`, `"--no-check"`},
		"config":       {"diff", `config: "$(touch ran).yaml"`, `$(touch ran).yaml`},
		"unset-tag":    {"push", `tags: "$UNSET $ALSO_UNSET"`, "the input tags is empty"},
		"unset-key":    {"push", `sign-key: $UNSET`, "the input sign-key is empty"},
		"keyless":      {"push", `keyless: true, sign-key: some.key`, "--keyless and --sign-key exclude each other"},
		"run-command":  {"run", `command: "$(touch ran)"`, `"$(touch"`},
		"run-unset":    {"run", `command: $UNSET`, "the input command is empty"},
		"run-tag":      {"run", `command: promote, tags: $UNSET`, "the input tags is empty"},
		"run-flag":     {"run", `command: check, artifacts: --no-check`, "takes only names and globs"},
		"run-args":     {"run", `command: check, args: "dep*;>ran"`, `"dep*;>ran"`},
		"run-secret":   {"run", `command: render secret oci, args: pull --url localhost`, "would show a Secret"},
		"unset-choice": {"diff", `artifacts: $UNSET`, "the input artifacts is empty"},
	}
	files := rig.ReadFiles(t, "../examples/gitlab")
	files[".gitlab-ci.yml"] = "include:\n"
	for name, c := range cases {
		files[".gitlab-ci.yml"] += gitlabInclude(c.component, c.inputs+", stage: test, rules: [{when: always}], job-name: "+name)
	}
	p := newGitlabProject(t, files)

	equal(t, "jobs that ended with 2", strings.Count(p.run(t, false), "FAIL 2"), len(cases))
	state := rig.ReadFiles(t, p.Path(".gitlab-ci-local"))
	var pipeline map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(state["expanded-gitlab-ci.yml"]), &pipeline); err != nil {
		t.Fatal(err)
	}
	for name, c := range cases {
		var job struct {
			IDTokens map[string]struct{ Aud string } `yaml:"id_tokens"`
		}
		if err := new(pipeline[name]).Decode(&job); err != nil {
			t.Fatal(err)
		}
		equal(t, name+" has an identity token", job.IDTokens["SIGSTORE_ID_TOKEN"].Aud == "sigstore", name == "keyless")
		gitlabLogHas(t, state["output/"+name+".log"], c.want)
		if _, ran := state["builds/"+name+"/ran"]; ran {
			t.Errorf("%s: the shell ran an input", name)
		}
	}
	equal(t, "repositories", p.crane(t, "catalog", ""), "")
}
