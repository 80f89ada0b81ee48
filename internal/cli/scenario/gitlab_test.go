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
		text, err := os.ReadFile("../../../templates/" + name + ".yml")
		if err != nil {
			t.Fatal(err)
		}
		_, document, _ := strings.Cut(string(text), "\n---\n")
		var jobs map[string]struct{ Script []string }
		if err := yaml.Unmarshal([]byte(document), &jobs); err != nil {
			t.Fatal(err)
		}
		passed := func(args string) string {
			script := `fluxpack() { echo "$@"; }` + "\n" + jobs["$[[ inputs.job-name ]]"].Script[0]
			cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
			cmd.Env = []string{"FLUXPACK_INPUT_ARGS=" + args}
			for _, input := range strings.Fields("CONFIG=own CONFIG_VERSION=own KUBERNETES=own PATH=own SIGN_KEY=own TAG=own TAGS=- URL=- ARTIFACTS=-") {
				cmd.Env = append(cmd.Env, "FLUXPACK_INPUT_"+input)
			}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%s: %v\n%s", name, err, out)
			}
			return strings.TrimSpace(string(out))
		}
		if got, want := passed(args), name+" "+args+" --"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := passed("--reproducible --creds=a:b"); strings.Count(got, "=own") != 5 || strings.Count(got, "=.fluxpack/") != 3 {
			t.Errorf("%s lacks flags of its own: %s", name, got)
		}
	}
}
