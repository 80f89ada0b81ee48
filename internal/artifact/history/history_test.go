package history

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/versions"
)

// storedName and storedRecord are version 1 of the format. Every later release must read them.
const (
	storedName   = "history-000042-promote-dbf805f0-production"
	storedRecord = `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json","manifests":[{` +
		`"mediaType":"application/vnd.oci.image.manifest.v1+json","size":2,` +
		`"digest":"sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a",` +
		`"platform":{"architecture":"unknown","os":"unknown"}}],"annotations":{` +
		`"io.fluxpack.history.action":"promote","io.fluxpack.history.actor":"ci",` +
		`"io.fluxpack.history.commit-time":"2026-01-01T00:00:00Z",` +
		`"io.fluxpack.history.previous-digest":"sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",` +
		`"io.fluxpack.history.revision":"main@sha1:abc","io.fluxpack.history.run":"https://ci.example.com/1",` +
		`"io.fluxpack.history.source":"https://git.example.com/deploy","io.fluxpack.history.tag":"production",` +
		`"io.fluxpack.history.version":"1","org.opencontainers.image.created":"2026-01-02T03:04:05.678Z"}}`
)

var version = &registry.Manifest{
	Raw: []byte("{}"), Digest: ociref.DigestOf([]byte("{}")), MediaType: "application/vnd.oci.image.manifest.v1+json",
}

func decode(tag string, raw []byte) (Record, error) {
	var index v1.IndexManifest
	_ = json.Unmarshal(raw, &index) // the registry client also takes a malformed index for an empty one
	name, _ := ParseName(tag)
	return Decode(ociref.Repository{}, name,
		&registry.Manifest{Digest: ociref.DigestOf(raw), Children: index.Manifests, Annotations: index.Annotations})
}

func TestStoredFormat(t *testing.T) {
	want, raw := Encode(Record{
		Author: Author{Promote, time.Date(2026, 1, 2, 3, 4, 5, 678e6, time.UTC), "ci", "https://ci.example.com/1"},
		Tag:    "production", Previous: ociref.DigestOf(nil),
		Commit: report.Commit{Source: "https://git.example.com/deploy", Revision: "main@sha1:abc", Created: "2026-01-01T00:00:00Z"},
	}, 42, version)
	if string(raw) != storedRecord || want.Name.String() != storedName {
		t.Errorf("wrote %s as\n%s", want.Name, raw)
	}
	if got, err := decode(storedName, []byte(storedRecord)); err != nil || got != want {
		t.Errorf("read %+v, %v", got, err)
	}
	for edit, want := range map[[2]string]string{
		{`version":"1"`, `version":"2"`}:         `of version "2"`,
		{`"production"`, `"staging"`}:            `the tag "staging"`,
		{`"manifests"`, `"layers"`}:              "not an index of one manifest",
		{"2026-01-02T", "yesterday"}:             "is not a time",
		{`"sha256:e3b0`, `"sha256:`}:             "is not a digest",
		{"io.fluxpack.history.version", "other"}: "lacks the annotation",
	} {
		if _, err := decode(storedName, []byte(strings.Replace(storedRecord, edit[0], edit[1], 1))); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("with %s: got %v, want %s", edit[1], err, want)
		}
	}
}

func TestNamesAreValidTagsAndNoVersions(t *testing.T) {
	keys := map[string]bool{}
	for _, tag := range []string{"latest", "Latest", "1.2.3", "v1.2.3-rc.1", strings.Repeat("a", 128), strings.Repeat("a", 127) + "b"} {
		r, _ := Encode(Record{Author: Author{Action: Rollback}, Tag: tag}, 999_999_999, version)
		name, ok := ParseName(r.Name.String())
		if err := ociref.CheckTag(name.String()); err != nil || !ok || name != r.Name || versions.IsWhole(name.String()) || keys[name.Key] ||
			name.Key != strings.ToLower(name.Key) {
			t.Errorf("%s gives %s: %v", tag, r.Name, err)
		}
		keys[name.Key] = true
	}
}

// TestEffective writes each record as its sequence number, the previous version and the new one. "-" is no version.
func TestEffective(t *testing.T) {
	for _, c := range []struct{ name, records, current, want string }{
		{"a chain", "3BC 2AB 1-A", "C", "3BC 2AB 1-A"},
		{"killed before its move", "2AB 1-A", "A", "1-A"},
		{"killed, and run again", "3AB 2AB 1-A", "B", "3AB 1-A"},
		{"a killed first push", "2-B 1-A", "B", "2-B"},
		{"overlapping runs", "2AB 2AC 1-A", "C", "2AC 1-A"},
		{"judged again", "3CB 2AB 2AC 1-A", "B", "3CB 2AC 1-A"},
		{"moved by another tool", "3XC 2AB 1-A", "Y", "3XC 2AB 1-A"},
		{"there and back", "4AA 3BA 2AB 1-A", "A", "4AA 3BA 2AB 1-A"},
	} {
		var records []Record
		for text := range strings.FieldsSeq(c.records) {
			records = append(records, Record{
				Name: Name{Sequence: int(text[0]), Key: text}, Previous: strings.Trim(text[1:2], "-"), Digest: text[2:],
			})
		}
		var got []string
		for _, r := range Effective(records, c.current) {
			got = append(got, r.Name.Key)
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

// FuzzRecord checks that whatever is accepted has sound digests, and survives being written and read again.
func FuzzRecord(f *testing.F) {
	f.Add(storedName, []byte(storedRecord))
	f.Fuzz(func(t *testing.T, tag string, raw []byte) {
		if name, ok := ParseName(tag); ok && name.String() != tag {
			t.Fatalf("%q is read as %q", tag, name)
		}
		r, err := decode(tag, raw)
		if err != nil || !IsTag(tag) {
			return
		}
		again, raw := Encode(r, r.Name.Sequence, &registry.Manifest{Digest: r.Digest})
		got, err := decode(again.Name.String(), raw)
		if year := r.Time.UTC().Year(); year >= 0 && year <= 9999 && (err != nil || got != again) {
			t.Fatalf("%+v came back as %+v: %v", again, got, err)
		}
	})
}
