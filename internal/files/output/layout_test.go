package output

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
)

func openImage(t *testing.T, index v1.ImageIndex, a Named) v1.Image {
	t.Helper()
	digest, err := v1.NewHash(a.Artifact.Manifest.Digest)
	must(t, err)
	image, err := index.Image(digest)
	must(t, err)
	return image
}

// wantImage reads a through go-containerregistry, down to its content.
func wantImage(t *testing.T, index v1.ImageIndex, a Named) {
	t.Helper()
	image := openImage(t, index, a)
	_, err := image.RawConfigFile()
	must(t, err)
	layers, err := image.Layers()
	must(t, err)
	r, err := layers[0].Compressed()
	must(t, err)
	defer func(c io.Closer) { must(t, c.Close()) }(r)
	if got, err := pack.ContentDigest(r, 1<<30); err != nil || got != a.Artifact.ContentDigest {
		t.Errorf("%s has content %s, %v", a.Name, got, err)
	}
}

func openIndex(t *testing.T, dir string) (index v1.ImageIndex, names []string) {
	t.Helper()
	index, err := layout.ImageIndexFromPath(dir)
	must(t, err)
	manifest, err := index.IndexManifest()
	must(t, err)
	for _, d := range manifest.Manifests {
		names = append(names, d.Annotations[RefNameAnnotation])
	}
	return index, names
}

func TestWriteLayoutReplacesByName(t *testing.T) {
	dir := t.TempDir()
	shared := disk{"a": "shared"}
	api, shop, web := named(t, "api", shared), named(t, "shop", disk{"a": "2"}), named(t, "web", disk{"a": "3"})
	must(t, WriteLayout(t.Context(), dir, []Named{named(t, "web", disk{"a": "1"}), named(t, "shop", shared), api}))
	must(t, WriteLayout(t.Context(), dir, []Named{web, shop}))

	index, names := openIndex(t, dir)
	if diff := cmp.Diff([]string{"api", "shop", "web"}, names); diff != "" {
		t.Error(diff)
	}
	for _, a := range []Named{api, shop, web} {
		wantImage(t, index, a)
	}
	// With no orphan left, the history of a layout does not show.
	fresh := t.TempDir()
	must(t, WriteLayout(t.Context(), fresh, []Named{api, shop, web}))
	wantDisk(t, dir, snapshot(t, fresh))
	if got := snapshot(t, dir)[Marker]; got != markerHeader+".\n" {
		t.Errorf("the marker is %q", got)
	}
}

func TestWriteLayoutKeepsWhatOtherToolsWrote(t *testing.T) {
	dir, old := t.TempDir(), named(t, "shop", disk{"a": "1"})
	must(t, WriteLayout(t.Context(), dir, []Named{old}))
	index, _ := openIndex(t, dir)
	nested := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: openImage(t, index, old)})
	platform := v1.Platform{OS: "linux", Architecture: "arm64"}
	must(t, layout.Path(dir).AppendIndex(nested, layout.WithPlatform(platform)))
	populate(t, dir, disk{"blobs/sha256/abc": "unrelated"})

	must(t, WriteLayout(t.Context(), dir, []Named{named(t, "shop", disk{"a": "2"})}))
	index, names := openIndex(t, dir)
	manifest, err := index.IndexManifest()
	must(t, err)
	if !cmp.Equal(names, []string{"", "shop"}) || !cmp.Equal(manifest.Manifests[0].Platform, &platform) {
		t.Fatalf("the index is %+v", manifest)
	}
	kept, err := index.ImageIndex(manifest.Manifests[0].Digest)
	must(t, err)
	wantImage(t, kept, old)
	if snapshot(t, dir)["blobs/sha256/abc"] != "unrelated" {
		t.Error("a blob that no replaced manifest used is gone")
	}
}

func TestWriteLayoutMendsADamagedBlob(t *testing.T) {
	dir, shop := t.TempDir(), named(t, "shop", disk{"a": "1"})
	must(t, WriteLayout(t.Context(), dir, []Named{shop}))
	want := snapshot(t, dir)
	must(t, os.Truncate(filepath.Join(dir, blobPath(shop.Artifact.Layer.Digest)), 0))
	must(t, WriteLayout(t.Context(), dir, []Named{shop}))
	wantDisk(t, dir, want)
}

func TestWriteLayoutRefuses(t *testing.T) {
	for want, content := range map[string]disk{
		`not an OCI layout, and holds "index.json"`: {indexFile: "mine"},
		"not an OCI layout of version":              {layoutFile: `{"imageLayoutVersion":"2.0.0"}`},
		"index is damaged":                          {layoutFile: `{"imageLayoutVersion":"1.0.0"}`, indexFile: "null"},
	} {
		dir := t.TempDir()
		populate(t, dir, content)
		wantRefusal(t, dir, func() error { return WriteLayout(t.Context(), dir, []Named{named(t, "shop", nil)}) }, want)
	}
}
