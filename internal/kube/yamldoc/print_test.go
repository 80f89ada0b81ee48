package yamldoc

import (
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

func TestPrint(t *testing.T) {
	root := func(text string) *yaml.Node { return NewParser(limit.Limits{}).Parse([]byte(text)).Roots()[0] }
	for _, c := range [][3]string{
		{"z: &v [1, 0x10] # note\na: *v", `{"z":[1,16],"a":[1,16]}`, "z:\n  - 1\n  - 16\na:\n  - 1\n  - 16\n"},
		{`{on: "yes", t: "1:30", 80: "80", x: ~}`, `{"on":"yes","t":"1:30","80":"80","x":null}`, "\"on\": \"yes\"\nt: \"1:30\"\n\"80\": \"80\"\nx: null\n"},
		{`{a: "x\ny\n", b: "\tx\ny", c: {}}`, `{"a":"x\ny\n","b":"\tx\ny","c":{}}`, "a: |\n  x\n  y\nb: \"\\tx\\ny\"\nc: {}\n"},
	} {
		if asJSON, asYAML, err := Print(root(c[0])); err != nil || string(asJSON) != c[1] || asYAML != c[2] {
			t.Errorf("%s: got %s, %q, %v", c[0], asJSON, asYAML, err)
		}
	}
	if _, _, err := Print(root("a: .inf")); err == nil {
		t.Error("infinity has no JSON")
	}
	got, _, _ := Print(InOrderOf(root("{z: [{y: 0, x: 0}], a: 0}"), root("{a: 1, new: 2, z: [{x: 3, y: 4}]}")))
	if want := `{"z":[{"y":4,"x":3}],"a":1,"new":2}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
