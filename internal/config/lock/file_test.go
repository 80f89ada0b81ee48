package lock

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
)

// The fixture is a lock as version 1 wrote it. Every later release must read it whole.
func TestVersion1SurvivesARoundTrip(t *testing.T) {
	const fixture = "testdata/v1.lock"
	l, err := Read(fixture, limit.Limits{})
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

// Git on Windows checks the lock out with CRLF, and must not see it change.
func TestLockAsItWasSaved(t *testing.T) {
	clean, err := os.ReadFile("testdata/v1.lock")
	if err != nil {
		t.Fatal(err)
	}
	texttest.EachFile(t, string(clean), func(t *testing.T, file string) {
		before, _ := os.ReadFile(file)
		l, err := Read(file, limit.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		err = Write(file, l.Entries())
		if after, _ := os.ReadFile(file); err != nil || len(l.Entries()) != 3 || string(after) != string(before) {
			t.Errorf("%d entries were written as %q, %v", len(l.Entries()), after, err)
		}
	})
}
