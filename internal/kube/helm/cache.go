package helm

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"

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

// stored is a Result with all its fields exported.
type stored struct {
	Result *Result
	Asked  questions
}

// Encode returns the bytes that DecodeResult reads.
func (r *Result) Encode() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(stored{r, r.asked})
	return data.Bytes(), err
}

// DecodeResult reads what Encode returned for a render of the chart, in the same version of the program.
func (c *Chart) DecodeResult(data []byte) (*Result, error) {
	s := stored{Result: &Result{}}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&s); err != nil {
		return nil, fmt.Errorf("cannot read a cached render: %w", err)
	}
	s.Result.asked = s.Asked
	c.prepared.nodes.share(s.Result.Objects)
	return s.Result, nil
}
