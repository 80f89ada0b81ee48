package layout

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// Annotations of the entries in a layout's index. Attachments need none of fluxpack's:
// a referrer names its subject, and a legacy signature has its tag as its name.
const (
	nameAnnotation = "org.opencontainers.image.ref.name"
	// originAnnotation holds HOST/PATH[:TAG], where the artifact was copied from.
	originAnnotation = "io.fluxpack.origin"
	// roleAnnotation holds rolePinned on an entry that came along with another.
	roleAnnotation = "io.fluxpack.role"
	rolePinned     = "pinned"
)

const emptyIndex = `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json"}`

// index is a layout's index.json. Other tools write to it too, so what
// fluxpack does not change is kept as raw JSON.
type index struct {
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
func (e Entry) Name() string { return e.Annotations[nameAnnotation] }

// Origin is the address that the entry was copied from. It is empty unless that was a registry.
func (e Entry) Origin() ociref.Ref {
	ref, _ := ociref.Parse(ociref.Scheme + e.Annotations[originAnnotation])
	return ref
}

// IsPinned reports whether a copy brought the entry along because another artifact pins it.
func (e Entry) IsPinned() bool { return e.Annotations[roleAnnotation] == rolePinned }

func (e Entry) key() string { return cmp.Or(e.Name(), "@"+e.Digest) }

func parseIndex(data []byte) (*index, error) {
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
	x := &index{entries: make([]indexEntry, len(known.Manifests))}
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
func (x *index) set(entries []Entry) (replaced []string, _ error) {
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

// named returns the entry with a name, or the zero Entry.
func (x *index) named(name string) Entry {
	for _, e := range x.entries {
		if e.Name() == name {
			return e.Entry
		}
	}
	return Entry{}
}

func (x *index) digests() []string {
	digests := make([]string, len(x.entries))
	for i, e := range x.entries {
		digests[i] = e.Digest
	}
	return digests
}

func (x *index) encode() ([]byte, error) {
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

// orphans returns the paths of the blobs that the replaced manifests refer to and
// the kept ones do not. When a kept manifest cannot be read, any blob may be in
// use, and there are none.
func orphans(dir fs.FS, replaced, kept []string) []string {
	if len(replaced) == 0 {
		return nil
	}
	inUse, complete := reachable(dir, kept)
	if !complete {
		return nil
	}
	candidates, _ := reachable(dir, replaced)
	var paths []string
	for _, digest := range slices.Sorted(maps.Keys(candidates)) {
		if !inUse[digest] && digestRE.MatchString(digest) {
			paths = append(paths, blobPath(digest))
		}
	}
	return paths
}

// reachable returns the digests of manifests and of everything they refer to.
func reachable(dir fs.FS, manifests []string) (digests map[string]bool, complete bool) {
	digests, complete = map[string]bool{}, true
	visited := map[string]bool{}
	for queue := slices.Clone(manifests); len(queue) > 0; queue = queue[1:] {
		digest := queue[0]
		if visited[digest] {
			continue
		}
		visited[digest], digests[digest] = true, true

		data, err := fs.ReadFile(dir, blobPath(digest))
		if errors.Is(err, fs.ErrNotExist) {
			continue // a layout may leave out blobs, such as an image's other platforms
		}
		var refs struct {
			Manifests []Entry `json:"manifests"`
			Subject   *Entry  `json:"subject"`
			Config    Entry   `json:"config"`
			Layers    []Entry `json:"layers"`
			Blobs     []Entry `json:"blobs"`
		}
		if err != nil || json.Unmarshal(data, &refs) != nil {
			complete = false
			continue
		}
		for _, blob := range slices.Concat(refs.Layers, refs.Blobs, []Entry{refs.Config}) {
			digests[blob.Digest] = true
		}
		for _, child := range refs.Manifests {
			queue = append(queue, child.Digest)
		}
		if refs.Subject != nil {
			queue = append(queue, refs.Subject.Digest)
		}
	}
	return digests, complete
}
