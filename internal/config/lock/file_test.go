package lock

import (
	"os"
	"path/filepath"
	"strings"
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

func TestReadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "has no version",
		"version: 2\nnovelty: a":                 "has version 2",
		"version: 1\nversion: 1":                 "already defined",
		"version: 1\n---\npins: []":              "line 2: a second YAML document",
		"version: 1\npins: [{url: a, comit: b}]": `line 2: unknown key "comit"`,
		"version: 1\npins: [{url: a, objects: [{url: b}]}]":                        `line 2: unknown key "url"`,
		"version: 1\npins: &a [*a]":                                                "alias refers to itself",
		"version: 1\npins: " + strings.Repeat("[", 300) + strings.Repeat("]", 300): "nesting limit",
	} {
		file := filepath.Join(t.TempDir(), "fluxpack.lock")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(file, limit.Limits{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
}
