package chart

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

func TestIndexForms(t *testing.T) {
	const block = `apiVersion: v1
entries:
  empty: []
  shop:
  - annotations:
      changes: |
        - version: 9.9.9
        urls: [wrong]
      version: 9.9.9
    created: "2026-01-02T00:00:00Z"
    dependencies:
    - name: db
      version: 9.9.9
    description: 'a long
      version: 9.9.9'

    # a comment
    urls:
    - a.tgz
    - b.tgz
    version: 1.10
  - version: 2.0.0
    urls: [c.tgz]
  zoo:
  - version: 9.9.9
generated: "2026-01-02T00:00:00Z"
`
	const asJSON = `{"apiVersion": "v1", "entries": {"shop": [{"created": "2026-01-02T00:00:00Z", "urls": ["a.tgz", "b.tgz"],
		"version": "1.10"},
		{"version": "2.0.0", "urls": ["c.tgz"]}]}}`
	want := []listed{{"1.10", []string{"a.tgz", "b.tgz"}, "2026-01-02T00:00:00Z"}, {"2.0.0", []string{"c.tgz"}, ""}}
	for name, c := range map[string]struct {
		text  string
		isCut bool
	}{
		"block":    {block, true},
		"CRLF":     {"---\r\n" + strings.ReplaceAll(block, "\n", "\r\n"), true},
		"indented": {strings.NewReplacer("\n  - ", "\n    - ", "\n    ", "\n      ").Replace(block), true},
		"JSON":     {asJSON, false},
		"flow":     {strings.Replace(asJSON, `"apiVersion"`, "apiVersion", 1), false},
		"alias":    {"x: &u [c.tgz]\n" + strings.Replace(block, "[c.tgz]", "*u", 1), false},
		"merge":    {"x: &m {urls: [c.tgz]}\n" + strings.Replace(block, "urls: [c.tgz]", "<<: *m", 1), false},
	} {
		x := newIndex([]byte(c.text), limit.Limits{})
		if c.isCut {
			x.whole = func() (map[string][]listed, error) { return nil, errors.New("parsed whole") }
		}
		if got, err := x.versionsOf("shop"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
		if got, err := x.versionsOf("mall"); err != nil || got != nil {
			t.Errorf("%s: a missing chart gives %v, %v", name, got, err)
		}
	}
	for _, text := range []string{"", "text", "entries:\n  shop:\n  - version: 1.0.0\n", "{"} {
		if _, err := newIndex([]byte(text), limit.Limits{}).versionsOf("shop"); err == nil {
			t.Errorf("%q passes for an index", text)
		}
	}
}

func TestNewestOfEqualVersionsWins(t *testing.T) {
	all := []listed{{Version: "1.0.0+z", Created: "2026-01-01T00:00:00Z"}, {Version: "1.0.0+a", Created: "2026-01-02T00:00:00Z"}}
	if got, err := choose(all, request{version: "1.x"}); err != nil || got.Version != "1.0.0+a" {
		t.Errorf("got %v, %v", got, err)
	}
}

func BenchmarkIndex(b *testing.B) {
	data := []byte("apiVersion: v1\nentries:\n")
	for chart := range 100 {
		data = fmt.Appendf(data, "  chart%d:\n", chart)
		for version := range 400 {
			data = fmt.Appendf(data, "  - annotations:\n%s    urls:\n    - a.tgz\n    version: 1.%d.0\n",
				strings.Repeat("      key: some words about this version\n", 25), version)
		}
	}
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if all, err := newIndex(data, limit.Limits{}).versionsOf("chart50"); err != nil || len(all) != 400 {
			b.Fatal(len(all), err)
		}
	}
}
