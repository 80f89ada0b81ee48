package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/ci"
)

// run returns the exit code of a command line, and both of its streams. The environment has only vars and a cache.
func run(t *testing.T, vars map[string]string, args ...string) (int, string) {
	t.Helper()
	env := ci.Env(func(name string) (string, bool) { return vars[name], vars[name] != "" })
	var out strings.Builder
	streams := Streams{In: strings.NewReader(""), Out: &out, Err: &out}
	return Run(t.Context(), args, env.With("FLUXPACK_CACHE_DIR", t.TempDir()), streams), out.String()
}

func TestEveryFlagOfOneValueRefusesASecond(t *testing.T) {
	t.Chdir(t.TempDir())
	walkCommands(commandTree(), func(cmd *cobra.Command) {
		if !cmd.Runnable() {
			return
		}
		var operands []string
		for cmd.ValidateArgs(operands) != nil {
			operands = append(operands, "x")
		}
		cmd.Flags().AddFlagSet(cmd.InheritedFlags())
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if slices.Contains([]string{"bool", "stringSlice", "stringArray"}, flag.Value.Type()) {
				return
			}
			// This is a number, a duration and a text.
			const value = "0"
			first := []string{"--" + flag.Name, value}
			if flag.Shorthand != "" {
				first = []string{"-" + flag.Shorthand + value}
			}
			args := slices.Concat(strings.Fields(cmd.CommandPath()), first, operands, []string{"--offline", "--" + flag.Name + "=" + value})
			code, out := run(t, nil, args...)
			if code != exitInvalid || !strings.Contains(out, "--"+flag.Name+" takes one value, but was given 2 times") {
				t.Errorf("%s: exit code %d\n%s", args, code, out)
			}
		})
	})
}

func TestWhatCountsAsARepeat(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, refused := range map[string]bool{
		"-o json version -o json":                                   true,
		"list oci://localhost/a --semver 1.x --filter-semver 2.x":   true,
		"version --skip secret --skip secret --offline --debug":     false,
		"push --tag a -t b --dry-run --dry-run":                     false,
		"push --revision --source --source x":                       false,
		"push --path a -- --path b":                                 false,
		"copy --src-creds a:b --dst-creds a:b layout:none layout:x": false,
		"__complete push -o json -o y":                              false,
	} {
		_, out := run(t, nil, strings.Fields("fluxpack --offline "+line)...)
		if strings.Contains(out, "takes one value") != refused {
			t.Errorf("%s:\n%s", line, out)
		}
	}
}

func TestFlagsAfterAMistakeAreStillRead(t *testing.T) {
	t.Chdir(t.TempDir())
	const saved = `{"artifacts": [], "findings": []}`
	for _, mistake := range []string{"promote --nope", "promote ---from", "promote -f", "promot", "build --timeout=x", "push -c a -c b"} {
		if err := os.WriteFile("saved.json", []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		args := strings.Fields("fluxpack " + mistake + " saved.json --report saved.json --creds me:hunter2 -ojson")
		code, out := run(t, map[string]string{"GITHUB_ACTIONS": "true"}, args...)
		if code != exitInvalid || !strings.HasPrefix(out, "::add-mask::hunter2\n") || !strings.Contains(out, `"rule": "usage"`) {
			t.Errorf("%s: exit code %d\n%s", mistake, code, out)
		}
		if kept, err := os.ReadFile("saved.json"); err != nil || string(kept) != saved {
			t.Errorf("%s: the file holds %s (%v)", mistake, kept, err)
		}
	}
}

func TestActionRefusesARepeatWithinArgs(t *testing.T) {
	vars := map[string]string{"FLUXPACK_INPUT_COMMAND": "check", "FLUXPACK_INPUT_ARGS": "--path=apps\n--path=clusters"}
	code, out := run(t, vars, "fluxpack", "action")
	if code != exitInvalid || !strings.Contains(out, "--path takes one value") {
		t.Errorf("exit code %d\n%s", code, out)
	}
}
