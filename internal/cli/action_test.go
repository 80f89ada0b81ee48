package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
)

func TestActionReachesEveryCommand(t *testing.T) {
	walkCommands(new(app).rootCommand(), func(cmd *cobra.Command) {
		if cmd.Hidden || cmd.HasSubCommands() {
			return
		}
		file := t.TempDir() + "/help"
		code, out := run(t, map[string]string{
			"FLUXPACK_INPUT_COMMAND":     strings.TrimPrefix(cmd.CommandPath(), "fluxpack "),
			"FLUXPACK_INPUT_ARGS":        "--help",
			"FLUXPACK_INPUT_OUTPUT_FILE": file,
		}, "fluxpack", "action")
		if help, _ := os.ReadFile(file); code != exitOK || !strings.Contains(string(help), cmd.UseLine()) {
			t.Errorf("%s: exit code %d\n%s%s", cmd.CommandPath(), code, out, help)
		}
	})
}

func TestActionPassesEveryInputOn(t *testing.T) {
	var action struct {
		Inputs map[string]struct{}
		Runs   struct {
			Steps []struct{ Env map[string]string }
		}
	}
	text, err := os.ReadFile("../../action.yml")
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(text, &action); err != nil || len(action.Inputs) == 0 {
		t.Fatalf("found no inputs: %v", err)
	}
	for name := range action.Inputs {
		step := action.Runs.Steps[len(action.Runs.Steps)-1]
		if slices.Contains([]string{"binary", "version", "add-to-path"}, name) {
			step = action.Runs.Steps[0]
		}
		variable := "FLUXPACK_INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if want := "${{ inputs." + name + " }}"; step.Env[variable] != want {
			t.Errorf("%s is %q, want %s", variable, step.Env[variable], want)
		}
	}
}
