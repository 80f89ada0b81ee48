package output

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
)

const (
	// RefNameAnnotation holds the name of an Entry.
	RefNameAnnotation = "org.opencontainers.image.ref.name"
	emptyIndex        = `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json"}`
)

// layoutIndex is a layout's index.json. Other tools write to it too, so what
// fluxpack does not change is kept as raw JSON.
type layoutIndex struct {
	fields  map[string]json.RawMessage
	entries []indexEntry
}

type indexEntry struct {
	Entry
	raw json.RawMessage
}

// Entry is a descriptor in a layout's index.
type Entry struct {
	MediaType   string            `json:"mediaType"`
	Digest      string            `json:"digest"`
	Size        int64             `json:"size"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Name is "" for an entry that only its digest addresses.
func (e Entry) Name() string { return e.Annotations[RefNameAnnotation] }

func (e Entry) key() string { return cmp.Or(e.Name(), "@"+e.Digest) }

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
		if err := json.Unmarshal(raw, &x.entries[i].Entry); err != nil {
			return nil, err
		}
	}
	return x, json.Unmarshal(data, &x.fields)
}

// set adds entries, each in place of the one with its name or, without a name,
// of the nameless one with its digest. It returns the digests that lost a name.
func (x *layoutIndex) set(entries []Entry) (replaced []string, _ error) {
	newest := make(map[string]Entry, len(entries))
	for _, e := range entries {
		newest[e.key()] = e
	}
	x.entries = slices.DeleteFunc(x.entries, func(e indexEntry) bool {
		next, found := newest[e.key()]
		if found && next.Digest != e.Digest {
			replaced = append(replaced, e.Digest)
		}
		return found
	})
	for _, e := range newest {
		raw, err := json.Marshal(e)
		if err != nil {
			return nil, err
		}
		x.entries = append(x.entries, indexEntry{e, raw})
	}
	slices.SortStableFunc(x.entries, func(a, b indexEntry) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Digest, b.Digest))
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
