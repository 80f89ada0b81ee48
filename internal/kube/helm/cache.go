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
	// Nodes has those of the objects, packed. gob is slow with trees.
	Nodes []byte
}

// Encode returns the bytes that DecodeResult reads.
func (r *Result) Encode() ([]byte, error) {
	s := stored{Result: *r, Asked: r.asked}
	s.Result.Objects = slices.Clone(r.Objects)
	nodes := make([]*yaml.Node, len(r.Objects))
	for i, o := range r.Objects {
		nodes[i], s.Result.Objects[i].Node = o.Node, nil
	}
	var ok bool
	if s.Nodes, ok = yamldoc.Pack(nodes); !ok {
		return nil, errors.New("the render's objects cannot be packed")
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
	nodes, ok := yamldoc.Unpack(s.Nodes)
	if !ok || len(nodes) != len(result.Objects) {
		return nil, errors.New("a cached render is cut short")
	}
	for i, n := range nodes {
		result.Objects[i].Node = n
	}
	result.asked = s.Asked
	c.prepared.nodes.share(result.Objects)
	return &result, nil
}
