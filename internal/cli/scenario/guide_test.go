package scenario

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// guidePrelude starts the servers of every guide, and goes to an empty directory.
const guidePrelude = `
registry REG
host registry.example.com http://$REG
releases RELEASES
host github.com/fluxcd/flux2/releases $RELEASES
githost git.example.com
env USER=you GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=init.defaultBranch GIT_CONFIG_VALUE_0=main
mkdir work
cd work
`

// TestGuides does what each guide, and the README, tell their reader to do. It turns a page into a script, with one line for each step.
func TestGuides(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("NOT TESTED: only on Linux does SSL_CERT_FILE make Go trust the guides' servers")
	}
	pages, err := filepath.Glob("../../../docs/guides/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no guide: %v", err)
	}
	params, guides := scriptParams(t), map[string][]guideStep{}
	params.Dir, params.UpdateScripts = t.TempDir(), false
	for _, page := range append(pages, "../../../README.md") {
		name, steps := strings.TrimSuffix(filepath.Base(page), ".md"), readSteps(t, page)
		guides[name] = steps
		if err := os.WriteFile(filepath.Join(params.Dir, name+".txtar"), []byte(guideScript(steps)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	params.Cmds = maps.Clone(commands)
	params.Cmds["host"], params.Cmds["githost"] = cmdHost, cmdGitHost
	params.Cmds["step"] = func(ts *testscript.TestScript, _ bool, args []string) {
		n, err := strconv.Atoi(args[0])
		ts.Check(err)
		guides[ts.Name()][n].do(ts, n)
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error { return errors.Join(setup(env), startInternet(env)) }
	testscript.Run(t, params)
}

func readSteps(t *testing.T, page string) []guideStep {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	steps, err := parsePage(strings.TrimPrefix(page, "../../../"), string(text))
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(steps, func(s guideStep) bool { return s.kind == runShell }) {
		t.Errorf("%s has no command that is run", page)
	}
	return steps
}

func guideScript(steps []guideStep) string {
	var script strings.Builder
	script.WriteString(guidePrelude)
	for n, s := range steps {
		fmt.Fprintf(&script, "# %s\n", s.place)
		switch s.kind {
		case runScript:
			script.WriteString(s.text + "\n")
		case runShell:
			fmt.Fprintf(&script, "step %d\ncd $PWD\n", n)
		default:
			fmt.Fprintf(&script, "step %d\n", n)
		}
	}
	return script.String()
}

// do takes step number n of its guide.
func (s guideStep) do(ts *testscript.TestScript, n int) {
	text := s.text
	switch s.kind {
	case runShell:
		s.run(ts, n)
		return
	case editFile:
		var err error
		if text, err = applyDiff(ts.ReadFile(s.file), s.text); err != nil {
			ts.Fatalf("%s: %v", s.place, err)
		}
	}
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(s.file)), 0o755))
	ts.Check(os.WriteFile(ts.MkAbs(s.file), []byte(text), 0o644))
}

// run gives the commands to a new shell, and hands its variables and its directory on to the next step.
func (s guideStep) run(ts *testscript.TestScript, n int) {
	// The commits of each step are a minute later than those of the step before.
	now := time.Date(2026, 1, 2, 3, n, 0, 0, time.UTC).Format(time.RFC3339)
	ts.Setenv("GIT_AUTHOR_DATE", now)
	ts.Setenv("GIT_COMMITTER_DATE", now)

	saved := filepath.Join(ts.Getenv("WORK"), "variables")
	err := ts.Exec("bash", "-c", "exec 2>&1; trap 'env -0 >\"$0\"' EXIT; set -ae -o pipefail\n"+s.text, saved)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	for pair := range strings.SplitSeq(ts.ReadFile(saved), "\x00") {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "SHLVL" && value != ts.Getenv(name) {
			ts.Setenv(name, value)
		}
	}
	if code != s.code {
		ts.Fatalf("%s: exit code %d, want %d:\n%s", s.place, code, s.code, s.text)
	}
	// The guide goes on after a difference, so that one run shows them all.
	output := progressRE.ReplaceAllString(ts.ReadFile("stdout"), "")
	if len(s.output) > 0 && !showsOutput(s.output, output) {
		stateOf(ts).t.Errorf("%s shows other output than this:\n$ %s\n%s", s.place, s.text, output)
	}
}
