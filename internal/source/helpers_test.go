package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
	"github.com/fluxpack/fluxpack/internal/transport"
)

type files = sourcetest.Files

// Every secret in these tests starts with secret, which no error may hold.
const (
	secret      = "hunter2"
	rightSecret = secret + "-right"
	wrongSecret = secret + "-wrong"
)

func TestMain(m *testing.M) {
	env := sourcetest.CloudEnv()
	env["RIGHT"], env["WRONG"], env["UNSET"] = rightSecret, wrongSecret, ""
	env["DOCKER_CONFIG"], env["HOME"], env["XDG_RUNTIME_DIR"], env["REGISTRY_AUTH_FILE"] = os.DevNull, os.DevNull, os.DevNull, ""
	for name, value := range env {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func options(t *testing.T) source.Options {
	retry := transport.Retry{Attempts: 2, Backoff: 1}
	return source.Options{Registry: registry.New(registry.Options{Retry: retry}), Retry: retry, Cache: cache.New(t.TempDir())}
}

// firstLine is the line of a source's first key in the config that parse writes.
const firstLine = 4

// parse loads a source named "s" from its lines of YAML, so that it has places.
func parse(t *testing.T, lines ...string) config.Source {
	t.Helper()
	file := filepath.Join(t.TempDir(), config.DefaultFile)
	text := fmt.Sprintf("version: 1\nsources:\n  s:\n    %s\nartifacts:\n  - {name: a, include: [{source: s}]}\n",
		strings.Join(lines, "\n    "))
	must(t, os.WriteFile(file, []byte(text), 0o600))
	cfg, err := config.Load(file, os.LookupEnv, limit.Limits{})
	must(t, err)
	return cfg.Sources["s"]
}

func open(t *testing.T, lines ...string) *source.Snapshot {
	t.Helper()
	snapshot, err := source.Open(t.Context(), parse(t, lines...), options(t))
	must(t, err)
	t.Cleanup(func() { must(t, snapshot.Close()) })
	return snapshot
}

func wantFiles(t *testing.T, snapshot *source.Snapshot, want files) {
	t.Helper()
	if diff := cmp.Diff(want, sourcetest.ReadAll(t, snapshot.Files)); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func wantRevision(t *testing.T, snapshot *source.Snapshot, want string) {
	t.Helper()
	if snapshot.Revision != want {
		t.Errorf("revision = %q, want %q", snapshot.Revision, want)
	}
}

// failure is what a user is told about a source that does not open.
type failure struct {
	t   *testing.T
	err error
}

// fail opens a source that must not open, and checks what all errors promise.
func fail(t *testing.T, lines ...string) failure {
	t.Helper()
	snapshot, err := source.Open(t.Context(), parse(t, lines...), options(t))
	if err == nil {
		t.Fatalf("opened at revision %q, want an error (closing: %v)", snapshot.Revision, snapshot.Close())
	}
	f := failure{t, err}
	t.Log(strings.TrimSpace(f.text()))
	if strings.Contains(f.text()+err.Error(), secret) {
		t.Error("the error holds a secret")
	}
	for _, finding := range report.Findings(err) {
		if !strings.HasPrefix(finding.Message, `source "s": `) || finding.Line < firstLine {
			t.Errorf("the error lacks the source's name or place: %+v", finding)
		}
	}
	return f
}

func (f failure) text() string {
	var text strings.Builder
	for _, finding := range report.Findings(f.err) {
		fmt.Fprintf(&text, "%s: %s [%s]\n", finding.Place, finding.Message, finding.Remedy)
	}
	return text.String()
}

func (f failure) says(remote bool, parts []string) failure {
	f.t.Helper()
	if report.IsRemote(f.err) != remote {
		f.t.Errorf("IsRemote = %t, want %t", !remote, remote)
	}
	for _, part := range parts {
		if !strings.Contains(f.text(), part) {
			f.t.Errorf("the error does not say %q", part)
		}
	}
	return f
}

// blamesInput checks that a person must act, and blamesRemote that none need.
func (f failure) blamesInput(parts ...string) failure  { f.t.Helper(); return f.says(false, parts) }
func (f failure) blamesRemote(parts ...string) failure { f.t.Helper(); return f.says(true, parts) }

// at checks that the error points at the source's line with that index.
func (f failure) at(index int) {
	f.t.Helper()
	if got := report.Findings(f.err)[0].Line - firstLine; got != index {
		f.t.Errorf("the error points at line %d of the source, want %d", got, index)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
