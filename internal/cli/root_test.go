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
			code, out := run(t, nil, strings.Fields(program+" "+c.args)...)
			if code != exitOK || !strings.Contains(out, c.want) {
				t.Errorf("%s %s lacks %q: exit code %d\n%s", program, c.args, c.want, code, out)
			}
		}
	}
}
