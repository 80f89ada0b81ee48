package scenario

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/cli"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

var update = flag.Bool("update", false, "rewrite the expected files of failing cmp lines")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"fluxpack": func() { os.Exit(cli.Main()) }})
}

func TestScript(t *testing.T) {
	testscript.Run(t, scriptParams(t))
}

// scriptParams runs testdata/script, each script with a home directory and servers of its own.
func scriptParams(t *testing.T) testscript.Params {
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir:                 filepath.Join(root, "testdata", "script"),
		Cmds:                commands,
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			// Outside $WORK, which is often the directory being packed.
			home := t.TempDir()
			env.Vars = append(env.Vars,
				"REPO="+root, "HOME="+home, "TMPDIR="+t.TempDir(), "XDG_CACHE_HOME="+filepath.Join(home, "cache"),
				"GIT_CONFIG_NOSYSTEM=1",
				"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_AUTHOR_DATE=2026-01-02T03:04:05Z",
				"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com", "GIT_COMMITTER_DATE=2026-01-02T03:04:05Z",
			)
			for name, value := range sourcetest.CloudEnv() {
				env.Setenv(name, value)
			}
			env.Values[stateKey{}] = newState(env.T().(testing.TB))
			return nil
		},
	}
}
