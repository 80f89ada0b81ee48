// Package e2e_test proves that real Flux applies what the fluxpack binary pushes.
// Run it with "make e2e".
package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

var env *rig.Rig

func TestMain(m *testing.M) {
	os.Exit(runTests(m))
}

func runTests(m *testing.M) (code int) {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var err error
	if env, err = rig.Start(interrupted, ".."); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	finished := make(chan int, 1)
	go func() { finished <- m.Run() }()
	select {
	case code = <-finished:
	case <-interrupted.Done():
		code = 1
	}
	if err := env.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// configMap returns the manifest of a ConfigMap whose one key is "value".
func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  value: %q\n", name, value)
}

// bare turns an oci:// URL into the form that other tools take.
func bare(url string) string {
	return strings.TrimPrefix(url, "oci://")
}

// pull returns the files that "fluxpack pull" finds at an oci:// reference.
func pull(t *testing.T, reference string) rig.Files {
	t.Helper()
	w := env.NewWorkspace(t, nil)
	w.Fluxpack(t, "pull", reference, "pulled")
	return rig.ReadFiles(t, w.Path("pulled"))
}
