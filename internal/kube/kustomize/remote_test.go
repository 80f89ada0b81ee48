package kustomize

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestParseRemoteBase(t *testing.T) {
	for address, want := range map[string]RemoteBase{
		"https://h.test/o/r//a/b?ref=v1&timeout=9": {"https://h.test/o/r", "h.test", "o/r", "a/b", "v1", false},
		"github.com/o/r/a?version=v2":              {"https://github.com/o/r", "github.com", "o/r", "a", "v2", false},
		"git::https://u:p@h.test:8/g/o/r.git/a":    {"https://u:p@h.test:8/g/o/r.git", "h.test:8", "g/o/r.git", "a", "", false},
		"git@h.test:o/r?submodules=false":          {"git@h.test:o/r", "h.test", "o/r", ".", "", true},
		"ssh://git@github.com/o/r/a":               {"git@github.com:o/r", "github.com", "o/r", "a", "", false},
		"https://h.test/o/p/_git/r/a":              {"https://h.test/o/p/_git/r", "h.test", "o/p/_git/r", "a", "", false},
		"file:///srv/a/r//b":                       {"file:///srv/a/r", "", "/srv/a/r", "b", "", false},
		"https://h.test/one":                       {},
		"https://h.test/o/r//../a":                 {},
	} {
		if got, err := ParseRemoteBase(address); got != want || (err != nil) != (want == RemoteBase{}) {
			t.Errorf("%s: got %+v, %v; want %+v", address, got, err, want)
		}
	}
}

func TestRepoint(t *testing.T) {
	parser := yamldoc.NewParser(limit.Limits{})
	// The first reference is at §, and must end up as "copy".
	for text, spelled := range map[string]string{
		"\ufeff# https://h/a\r\nresources: ['§', https://h/ab] # é\r\n": "https://h/a",
		`{"resources": ["§"]}`:                 `https://h/\u0061`,
		"resources: [&x §]\nbases: [*x]":       "https://h/a",
		"configMapGenerator: [{files: [k=§]}]": "https://h/a",
		"transformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  path: §\n": "https://h/a",
	} {
		got, err := Repoint(parser, []byte(strings.Replace(text, "§", spelled, 1)), Edge{}, "copy")
		if want := strings.Replace(text, "§", "copy", 1); string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
