package scenario

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// A flag in args replaces the component's own, which fluxpack would refuse to get twice.
func TestGitLabComponentsPassNoFlagTwice(t *testing.T) {
	for name, args := range map[string]string{
		"push": "--report r --dotenv=d --code-quality=q -cc -f p --sign-key=k --config-version 2 --kubernetes=1.34",
		"diff": "--report=r --dotenv d --code-quality q --config=c --path p --tag t --config-version=2 --kubernetes 1.34",
	} {
		passed := func(args string) string { return componentArgs(t, name, "FLUXPACK_INPUT_ARGS="+args) }
		if got, want := passed(args), name+" "+args+" --"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := passed("--reproducible --creds=a:b"); strings.Count(got, "=own") != 5 || strings.Count(got, "=.fluxpack/") != 3 {
			t.Errorf("%s lacks flags of its own: %s", name, got)
		}
	}
}

func TestGitLabDiffChoosesItsBase(t *testing.T) {
	const fork = "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2 "
	for variables, want := range map[string]string{
		"CI_MERGE_REQUEST_SOURCE_PROJECT_ID=1": "--tag=own",
		fork:                                   "--base=start",
		fork + "CI_MERGE_REQUEST_TARGET_BRANCH_SHA=tip":                                            "--base=tip",
		fork + "CI_MERGE_REQUEST_DIFF_BASE_SHA=":                                                   "--tag=own",
		fork + "FLUXPACK_INPUT_ARGS=--from=staging":                                                "--tag=own",
		fork + "FLUXPACK_INPUT_BASE=origin/main FLUXPACK_INPUT_TAG=- FLUXPACK_INPUT_ONLY_NEW=true": "--only-new --base=origin/main",
	} {
		env := strings.Fields("CI_MERGE_REQUEST_PROJECT_ID=1 CI_MERGE_REQUEST_DIFF_BASE_SHA=start " + variables)
		if got := componentArgs(t, "diff", env...); !strings.HasPrefix(got, "diff "+want+" --dotenv") {
			t.Errorf("with %s: got %q, want %s", variables, got, want)
		}
	}
}

// The image's shell is no Bash, which is what gitlab-ci-local runs a script in.
func TestGitLabRunPassesItsInputs(t *testing.T) {
	const files = "--dotenv=.fluxpack/j.env --code-quality=.fluxpack/j-code-quality.json"
	for args, want := range map[string]string{
		"":                     "--report=.fluxpack/j.json --config=own --tag=a* --tag=b oci://host/team:RC1",
		"--report  r -cc *":    "--tag=a* --tag=b oci://host/team:RC1 --report r -cc *",
		"--report=two  r\n-cc": "--tag=a* --tag=b oci://host/team:RC1 --report=two  r -cc",
	} {
		got := componentArgs(t, "run", "FLUXPACK_INPUT_COMMAND=cache info", "FLUXPACK_INPUT_JOB_NAME=j",
			"FLUXPACK_INPUT_TAGS=a* b", "FLUXPACK_INPUT_URL=oci://host/Team:RC1", "FLUXPACK_INPUT_ARGS="+args)
		if want = "cache info " + files + " " + want; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// componentArgs runs the script of a component, and returns the arguments that it gives fluxpack.
func componentArgs(t *testing.T, name string, variables ...string) string {
	t.Helper()
	text, err := os.ReadFile("../../../templates/" + name + ".yml")
	if err != nil {
		t.Fatal(err)
	}
	_, document, _ := strings.Cut(string(text), "\n---\n")
	var jobs map[string]struct{ Script []string }
	if err := yaml.Unmarshal([]byte(document), &jobs); err != nil {
		t.Fatal(err)
	}
	script := `fluxpack() { echo "$@"; }` + "\n" + jobs["$[[ inputs.job-name ]]"].Script[0]
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	for _, input := range strings.Fields(
		"CONFIG=own CONFIG_VERSION=own KUBERNETES=own PATH=own SIGN_KEY=own TAG=own TAGS=- BASE=- URL=- ARTIFACTS=-") {
		cmd.Env = append(cmd.Env, "FLUXPACK_INPUT_"+input)
	}
	cmd.Env = append(cmd.Env, variables...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return strings.TrimSpace(string(out))
}
