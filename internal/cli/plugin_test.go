package cli

import (
	"strings"
	"testing"
)

func TestHelpIsNamedAfterTheBinary(t *testing.T) {
	for program, name := range map[string]string{"bin/fluxpack": "fluxpack", "plugins/flux-pack": "flux pack", "flux-pack.exe": "flux pack"} {
		for _, c := range []struct{ args, want string }{
			{"push --help", "Usage:\n  " + name + " push"},
			{"push --help", "Examples:\n  " + name + " push"},
			{"__complete --he", "--help\thelp for " + name + "\n"},
		} {
			var out strings.Builder
			root := (&app{stdout: &out, stderr: &out}).rootCommand()
			nameAfter(root, program)
			root.SetArgs(strings.Fields(c.args))
			if err := root.Execute(); err != nil || !strings.Contains(out.String(), c.want) {
				t.Errorf("%s %s lacks %q: %v\n%s", program, c.args, c.want, err, &out)
			}
		}
	}
}
