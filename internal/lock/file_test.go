package lock

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The fixture is a lock as version 1 wrote it. Every later release must read it whole.
func TestVersion1SurvivesARoundTrip(t *testing.T) {
	const fixture = "testdata/v1.lock"
	l, err := Read(fixture)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "fluxpack.lock")
	if err := Write(file, l.Entries()); err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(fixture)
	got, _ := os.ReadFile(file)
	if diff := cmp.Diff(string(want), string(got)); diff != "" || len(l.Entries()) != 3 {
		t.Error(len(l.Entries()), diff)
	}
}
