package yamldoc

import (
	"testing"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

var plainCases = map[string]bool{
	"{a: b, c: [1, true, null, {d: ''}], '1': '{{ x }}'}": true,
	"a: b\nc:\n":          true,
	"a: b # note\n":       false,
	"{a: 1, a: 2}":        false,
	"{1: a}":              false,
	"a: {{ x }}":          false,
	"{a: .inf}":           false,
	"{a: !!int x}":        false,
	"{a: &x b, c: *x}":    false,
	"{<<: {a: b}}":        false,
	"a: |\n  b\n":         false,
	"{a: !custom {b: c}}": false,
}

func TestIsPlain(t *testing.T) {
	for text, want := range plainCases {
		if got := IsPlain(kyaml.MustParse(text).YNode()); got != want {
			t.Errorf("IsPlain(%q) = %v", text, got)
		}
	}
	if IsPlain(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: "replaced"}) {
		t.Error("a string that is tagged as a number is plain")
	}
}

func FuzzPlainConverts(f *testing.F) {
	for text := range plainCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := kyaml.Parse(text)
		if err != nil || n.YNode().Kind != yaml.MappingNode || !IsPlain(n.YNode()) {
			return
		}
		if _, err := n.MarshalJSON(); err != nil {
			t.Errorf("MarshalJSON: %v", err)
		}
		if err := n.DeAnchor(); err != nil {
			t.Errorf("DeAnchor: %v", err)
		}
	})
}
