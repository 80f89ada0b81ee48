package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/report"
)

// A pipe that stays open and silent must not keep a command from ending.
func TestCommandsStopWhileTheyRead(t *testing.T) {
	for _, line := range []string{
		"check --config PIPE",
		"list oci://registry.example.com/a --config PIPE",
		"push oci://registry.example.com/a:b --path -",
		"push oci://registry.example.com/a:b --path PIPE",
		"push oci://registry.example.com/a:b --path . --sign-key PIPE",
		"diff oci://registry.example.com/a:b --path -",
		"import -",
		"import PIPE",
		"render sync --url oci://registry.example.com/a --patch PIPE",
		"render bootstrap --url oci://registry.example.com/a --patch PIPE",
		"render secret git a --url https://git.example.com/a --ca-file PIPE",
		"verify oci://registry.example.com/a:b --key PIPE",
		"promote --from PIPE.json --tag b",
	} {
		t.Run(line, func(t *testing.T) {
			code, rep := runOnSilentPipe(t, line+" --output json", true)
			if code != exitInterrupted || len(rep.Findings) != 1 {
				t.Errorf("interrupted: exit code %d and %v", code, rep.Findings)
			}
			code, rep = runOnSilentPipe(t, line+" --output json --timeout 1ms", false)
			if code != exitRemote || len(rep.Findings) != 1 || !strings.Contains(rep.Findings[0].Message, "gave up after 1ms") {
				t.Errorf("out of time: exit code %d and %v", code, rep.Findings)
			}
		})
	}
}

// runOnSilentPipe has standard input and the file PIPE never end. With interrupts, it cancels once either is read.
func runOnSilentPipe(t *testing.T, line string, interrupts bool) (int, report.Report) {
	t.Helper()
	t.Chdir(t.TempDir())
	const config = "{version: 1, artifacts: [{name: a, url: oci://registry.example.com/a, include: [{fromPath: a}]}]}"
	err := errors.Join(syscall.Mkfifo("PIPE", 0o600), os.Symlink("PIPE", "PIPE.json"), os.WriteFile("fluxpack.yaml", []byte(config), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stdin, feed := io.Pipe()
	defer feed.Close()
	if interrupts {
		go func() {
			defer cancel()
			// Each of these calls returns when the command reads.
			if !strings.Contains(line, "PIPE") {
				_, _ = feed.Write([]byte("#"))
			} else if pipe, err := os.OpenFile("PIPE", os.O_WRONLY, 0); err == nil {
				context.AfterFunc(t.Context(), func() { _ = pipe.Close() })
			}
		}()
	}
	var out strings.Builder
	env := ci.Env(func(string) (string, bool) { return "", false }).With("FLUXPACK_CACHE_DIR", t.TempDir())
	code := Run(ctx, strings.Fields("fluxpack --offline "+line), env, Streams{In: stdin, Out: &out, Err: io.Discard})
	var rep report.Report
	if err := json.Unmarshal([]byte(out.String()), &rep); err != nil {
		t.Fatalf("exit code %d, and no whole report: %v", code, err)
	}
	return code, rep
}
