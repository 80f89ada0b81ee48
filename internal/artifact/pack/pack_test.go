package pack

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/oci"
	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// failer is what *testing.T, *testing.B and *rapid.T share.
type failer interface {
	Helper()
	Fatal(args ...any)
}

func newTree(t failer, files []tree.File, dirs ...string) *tree.Tree {
	t.Helper()
	tr, err := tree.New(files, dirs...)
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

func mustPack(t failer, tr *tree.Tree, m Metadata) *Artifact {
	t.Helper()
	a, err := Pack(tr, m)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// sample has a name for each way that tar stores one: plain, split and extended.
func sample(t failer) *tree.Tree {
	return newTree(t, []tree.File{
		{Path: "app/cm.yaml", Data: []byte("kind: ConfigMap\n")},
		{Path: "app-hook.sh", Data: []byte("#!/bin/sh\n"), Executable: true},
		{Path: "größe/日本語.yaml", Data: []byte("a: 1\n")},
		{Path: strings.Repeat("d", 90) + "/" + strings.Repeat("f", 90)},
		{Path: strings.Repeat("long", 50) + "/" + strings.Repeat("name", 50), Data: []byte("b: 2\n")},
	}, "app/empty")
}

var sampleMetadata = Metadata{
	Source:      "https://git.example.com/team/config",
	Revision:    "main@sha1:0123456789abcdef0123456789abcdef01234567",
	Created:     time.Date(2024, 5, 6, 9, 8, 9, 5, time.FixedZone("", 2*60*60)),
	Revisions:   map[string]string{"base": "oci://registry.example.com/base:1.0.0"},
	Annotations: map[string]string{"com.example.team": "shop"},
	ContentTag:  true,
}

// A new content digest gives every published artifact a new revision, and a new
// manifest digest breaks the reproducibility of earlier builds.
func TestGoldenDigests(t *testing.T) {
	a := mustPack(t, sample(t), sampleMetadata)
	for _, tc := range []struct{ what, got, want string }{
		{"content", a.ContentDigest, "sha256:8eb4df8d5392fc6b14130de2a2f66a97ce3c71b5aed943f03a3543e0b3e1ae33"},
		{"manifest", a.Manifest.Digest, "sha256:ff895c244e2d027fb7c3f4a00ae56c9866cad1281e208434cd1219badf329850"},
		{"layer of several blocks", mustPack(t, manifests(t, 300), Metadata{}).Layer.Digest, "sha256:32d311f5b901a12bf7618b11fadf8466e8e2f749dcb42dd88c350d4acc6136b7"},
	} {
		if tc.got != tc.want {
			t.Errorf("digest of the %s is %s, want %s", tc.what, tc.got, tc.want)
		}
	}
}

func TestAnnotations(t *testing.T) {
	content := mustPack(t, sample(t), Metadata{}).ContentDigest
	const epoch = "1970-01-01T00:00:00Z"
	for name, tc := range map[string]struct {
		m    Metadata
		want map[string]string
	}{
		"none": {Metadata{}, map[string]string{oci.CreatedAnnotation: epoch}},
		"all": {sampleMetadata, map[string]string{
			oci.CreatedAnnotation:     "2024-05-06T07:08:09Z",
			oci.SourceAnnotation:      sampleMetadata.Source,
			oci.RevisionAnnotation:    sampleMetadata.Revision,
			ContentTagAnnotation:      "content-" + content[7:23],
			"io.fluxpack.source.base": "oci://registry.example.com/base:1.0.0",
			"com.example.team":        "shop",
		}},
		"the user's win": {
			Metadata{Revision: "found", Annotations: map[string]string{oci.RevisionAnnotation: "given"}},
			map[string]string{oci.CreatedAnnotation: epoch, oci.RevisionAnnotation: "given"},
		},
		"credentials in the source": {
			Metadata{Source: "https://ci:p@ss@git.example.com/a.git?token=x"},
			map[string]string{oci.CreatedAnnotation: epoch, oci.SourceAnnotation: "https://git.example.com/a.git"},
		},
	} {
		a := mustPack(t, sample(t), tc.m)
		manifest, err := v1.ParseManifest(bytes.NewReader(a.Manifest.Data))
		if err != nil {
			t.Fatal(err)
		}
		tc.want[ContentAnnotation] = content
		if diff := cmp.Diff(tc.want, manifest.Annotations) + cmp.Diff(tc.want, a.Annotations); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		if a.ContentTag != tc.want[ContentTagAnnotation] {
			t.Errorf("%s: content tag is %q", name, a.ContentTag)
		}
	}
}

func TestBadAnnotationsAreAllReported(t *testing.T) {
	_, err := Pack(sample(t), Metadata{Annotations: map[string]string{"": "x", ContentAnnotation: "x", "raw": "\xff", "fine": ""}})
	var got []string
	for _, f := range report.Findings(err) {
		got = append(got, f.Message)
	}
	want := []string{
		"an annotation has no key",
		`annotation "io.fluxpack.content-digest" is reserved for fluxpack`,
		`annotation "raw" is not valid UTF-8`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMediaTypes(t *testing.T) {
	flux := mustPack(t, sample(t), sampleMetadata)
	if flux.Config.MediaType != "application/vnd.cncf.flux.config.v1+json" || flux.Layer.MediaType != "application/vnd.cncf.flux.content.v1.tar+gzip" {
		t.Errorf("config is %s and layer is %s", flux.Config.MediaType, flux.Layer.MediaType)
	}
	if other := mustPack(t, &tree.Tree{}, Metadata{}); other.Config.Digest != flux.Config.Digest {
		t.Error("two artifacts do not share their config")
	}

	standard := mustPack(t, sample(t), Metadata{StandardTypes: true})
	if standard.Config.MediaType != string(types.OCIConfigJSON) || standard.Layer.MediaType != string(types.OCILayer) {
		t.Errorf("config is %s and layer is %s", standard.Config.MediaType, standard.Layer.MediaType)
	}
	if standard.Layer.Digest != flux.Layer.Digest {
		t.Error("the layer depends on metadata")
	}
}
