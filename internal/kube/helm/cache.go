package helm

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Key is equal for renders that can differ only by the APIVersions. Ask HoldsFor about those. A cache that outlives the
// process must add the version of the program.
func Key(c *Chart, release Release) string {
	var values []byte
	if release.Values != nil {
		var err error
		if values, err = yamldoc.JSON(release.Values); err != nil {
			values = []byte("not JSON")
		}
	}
	parts := []string{c.Digest, fmt.Sprint(c.limits), string(values)}
	// JSON would change the bytes that are not UTF-8.
	for _, from := range release.ValuesFrom {
		parts = append(parts, from.Text)
	}
	release.Values, release.Capabilities.APIVersions = nil, nil
	rest, _ := json.Marshal(release) // has only strings, integers and booleans
	return digest(append(parts, string(rest))...)
}

// stored is a Result with all its fields exported, and with its nodes apart.
type stored struct {
	Result Result
	Asked  questions
	Nodes  flatNodes
}

// flatNodes has the fields of nodes, parents first. gob takes lists of numbers and texts far faster than it takes trees.
type flatNodes struct {
	// Numbers has the kind, the style and the count of children of each node, and Texts its tag and its value.
	Numbers []int
	Texts   []string
}

func (f *flatNodes) add(n *yaml.Node) {
	f.Numbers, f.Texts = append(f.Numbers, int(n.Kind), int(n.Style), len(n.Content)), append(f.Texts, n.Tag, n.Value)
	for _, child := range n.Content {
		f.add(child)
	}
}

// take removes the first node with all below it, or returns nil if they are not all there.
func (f *flatNodes) take() *yaml.Node {
	if len(f.Numbers) < 3 || len(f.Texts) < 2 {
		return nil
	}
	n, children := &yaml.Node{Kind: yaml.Kind(f.Numbers[0]), Style: yaml.Style(f.Numbers[1]), Tag: f.Texts[0], Value: f.Texts[1]}, f.Numbers[2]
	f.Numbers, f.Texts = f.Numbers[3:], f.Texts[2:]
	for range children {
		child := f.take()
		if child == nil {
			return nil
		}
		n.Content = append(n.Content, child)
	}
	return n
}

// Encode returns the bytes that DecodeResult reads.
func (r *Result) Encode() ([]byte, error) {
	s := stored{Result: *r, Asked: r.asked}
	s.Result.Objects = slices.Clone(r.Objects)
	for i, o := range r.Objects {
		s.Nodes.add(o.Node)
		s.Result.Objects[i].Node = nil
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(s)
	return data.Bytes(), err
}

// DecodeResult reads what Encode returned for a render of the chart, in the same version of the program.
func (c *Chart) DecodeResult(data []byte) (*Result, error) {
	var s stored
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&s); err != nil {
		return nil, fmt.Errorf("cannot read a cached render: %w", err)
	}
	result := s.Result
	for i := range result.Objects {
		if result.Objects[i].Node = s.Nodes.take(); result.Objects[i].Node == nil {
			return nil, errors.New("a cached render is cut short")
		}
	}
	result.asked = s.Asked
	c.prepared.nodes.share(result.Objects)
	return &result, nil
}
