package scenario

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestInstallMatchesFlux holds render install, on a real release, against the
// checksums of what `flux install --export` prints.
func TestInstallMatchesFlux(t *testing.T) {
	data, err := filepath.Abs("../../../../shared/data")
	if err != nil {
		t.Fatal(err)
	}
	table, err := os.ReadFile(filepath.Join(data, "flux-install", "v2.8.8.tsv"))
	if err != nil {
		t.Skipf("NOT COMPARED with flux install --export: %v", err)
	}
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	if len(rows) == 0 {
		t.Fatal("the table has no flag set")
	}
	script := "releases FLUX dir=$RELEASES\n"
	for i, row := range rows {
		sum, flags, _ := strings.Cut(row, "\t")
		script += fmt.Sprintf("exec fluxpack render install --base-url $FLUX -v v2.8.8 --offline=%t %s\nsha256 %s\n", i > 0, flags, sum)
	}
	script += "exec fluxpack render install --base-url $FLUX -v 2.7.5 --components-extra source-watcher\nstdout 'source-controller:v1.7'\n"
	file := filepath.Join(t.TempDir(), "install.txtar")
	if err := os.WriteFile(file, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: []string{file},
		Setup: func(env *testscript.Env) error {
			env.Setenv("RELEASES", filepath.Join(data, "flux-releases"))
			env.Setenv("FLUXPACK_CACHE_DIR", filepath.Join(env.WorkDir, "cache"))
			env.Values[stateKey{}] = newState(t)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"releases": cmdReleases,
			"sha256": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := fmt.Sprintf("%x", sha256.Sum256([]byte(ts.ReadFile("stdout")))); got != args[0] {
					ts.Fatalf("stdout has SHA-256 %s", got)
				}
			},
		},
	})
}
