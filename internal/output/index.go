package output

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
)

const (
	refNameAnnotation = "org.opencontainers.image.ref.name"
	emptyIndex        = `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json"}`
)

// layoutIndex is a layout's index.json. Other tools write to it too, so what
// fluxpack does not change is kept as raw JSON.
type layoutIndex struct {
	fields  map[string]json.RawMessage
	entries []indexEntry
}

type indexEntry struct {
	descriptor
	raw json.RawMessage
}

type descriptor struct {
	MediaType   string            `json:"mediaType"`
	Digest      string            `json:"digest"`
	Size        int64             `json:"size"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func (d descriptor) name() string { return d.Annotations[refNameAnnotation] }

func parseIndex(data []byte) (*layoutIndex, error) {
	var known struct {
		SchemaVersion int               `json:"schemaVersion"`
		Manifests     []json.RawMessage `json:"manifests"`
	}
	if err := json.Unmarshal(data, &known); err != nil {
		return nil, err
	}
	if known.SchemaVersion != 2 {
		return nil, errors.New("its schemaVersion is not 2")
	}
	x := &layoutIndex{entries: make([]indexEntry, len(known.Manifests))}
	for i, raw := range known.Manifests {
		x.entries[i].raw = raw
		if err := json.Unmarshal(raw, &x.entries[i].descriptor); err != nil {
			return nil, err
		}
	}
	return x, json.Unmarshal(data, &x.fields)
}

// set points each artifact's name at its manifest. It returns the digests that
// lost a name.
func (x *layoutIndex) set(artifacts []Named) (replaced []string, _ error) {
	digestOf := make(map[string]string, len(artifacts))
	for _, a := range artifacts {
		digestOf[a.Name] = a.Artifact.Manifest.Digest
	}
	x.entries = slices.DeleteFunc(x.entries, func(e indexEntry) bool {
		digest, found := digestOf[e.name()]
		if found && digest != e.Digest {
			replaced = append(replaced, e.Digest)
		}
		return found
	})
	for _, a := range artifacts {
		manifest := a.Artifact.Manifest
		d := descriptor{
			MediaType:   manifest.MediaType,
			Digest:      manifest.Digest,
			Size:        int64(len(manifest.Data)),
			Annotations: map[string]string{refNameAnnotation: a.Name},
		}
		raw, err := json.Marshal(d)
		if err != nil {
			return nil, err
		}
		x.entries = append(x.entries, indexEntry{d, raw})
	}
	slices.SortStableFunc(x.entries, func(a, b indexEntry) int {
		return cmp.Or(cmp.Compare(a.name(), b.name()), cmp.Compare(a.Digest, b.Digest))
	})
	return replaced, nil
}

func (x *layoutIndex) digests() []string {
	digests := make([]string, len(x.entries))
	for i, e := range x.entries {
		digests[i] = e.Digest
	}
	return digests
}

func (x *layoutIndex) encode() ([]byte, error) {
	manifests := make([]json.RawMessage, len(x.entries))
	for i, e := range x.entries {
		manifests[i] = e.raw
	}
	var err error
	if x.fields["manifests"], err = json.Marshal(manifests); err != nil {
		return nil, err
	}
	data, err := json.MarshalIndent(x.fields, "", "  ")
	return append(data, '\n'), err
}
