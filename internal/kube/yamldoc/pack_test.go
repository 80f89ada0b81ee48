package yamldoc

import (
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
)

// FuzzPack reads its input both as YAML to pack and as packed nodes.
func FuzzPack(f *testing.F) {
	f.Add([]byte("# head\na: [1, 'yes', !!binary AA==] # line\nb: &b |\n  text\nc: {}\n---\n- é\n"))
	f.Add([]byte("a: &a 1\nb: *a\n"))
	packed, _ := Pack([]*yaml.Node{With(nil, Keys("a", "b"), String("c"))})
	f.Add(packed)
	f.Add(packed[:len(packed)-3])
	f.Fuzz(func(t *testing.T, data []byte) {
		inputs := [][]*yaml.Node{NewParser(limit.Limits{}).Parse(data).Roots()}
		if nodes, ok := Unpack(data); ok {
			inputs = append(inputs, nodes)
		}
		for _, nodes := range inputs {
			packed, ok := Pack(nodes)
			if !ok && strings.Contains(string(data), "*") {
				continue // An alias is not packed.
			}
			if again, unpacked := Unpack(packed); !ok || !unpacked || !reflect.DeepEqual(nodes, again) {
				t.Errorf("packed: %v, unpacked: %v, and the nodes are not the same", ok, unpacked)
			}
		}
	})
}
