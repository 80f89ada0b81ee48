package layout_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	ggcr "github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/output/outputtest"
	"github.com/fluxpack/fluxpack/internal/oci/layout"
)

func packed(a output.Named) *pack.Artifact {
	p, err := pack.Pack(a.Files, pack.Metadata{})
	if err != nil {
		panic(err)
	}
	return p
}

func write(ctx context.Context, dir string, artifacts []output.Named) error {
	var items []layout.Item
	for _, a := range artifacts {
		items = append(items, layout.Item{Name: a.Name, Node: artifact.NodeOf(packed(a))})
	}
	_, err := layout.Write(ctx, dir, items)
	return err
}

func openImage(t *testing.T, index v1.ImageIndex, a output.Named) v1.Image {
	t.Helper()
	digest, err := v1.NewHash(packed(a).Manifest.Digest)
	outputtest.Must(t, err)
	image, err := index.Image(digest)
	outputtest.Must(t, err)
	return image
}

// wantImage reads a through go-containerregistry, down to its content.
func wantImage(t *testing.T, index v1.ImageIndex, a output.Named) {
	t.Helper()
	image := openImage(t, index, a)
	_, err := image.RawConfigFile()
	outputtest.Must(t, err)
	layers, err := image.Layers()
	outputtest.Must(t, err)
	r, err := layers[0].Compressed()
	outputtest.Must(t, err)
	defer func(c io.Closer) { outputtest.Must(t, c.Close()) }(r)
	if got, err := pack.ContentDigest(r, 1<<30); err != nil || got != packed(a).ContentDigest {
		t.Errorf("%s has content %s, %v", a.Name, got, err)
	}
}

func openIndex(t *testing.T, dir string) (index v1.ImageIndex, names []string) {
	t.Helper()
	index, err := ggcr.ImageIndexFromPath(dir)
	outputtest.Must(t, err)
	manifest, err := index.IndexManifest()
	outputtest.Must(t, err)
	for _, d := range manifest.Manifests {
		names = append(names, d.Annotations["org.opencontainers.image.ref.name"])
	}
	return index, names
}

func TestWriteReplacesByName(t *testing.T) {
	dir := t.TempDir()
	shared := outputtest.Disk{"a": "shared"}
	api, shop, web := outputtest.Named(t, "api", shared), outputtest.Named(t, "shop", outputtest.Disk{"a": "2"}), outputtest.Named(t,
		"web", outputtest.Disk{"a": "3"})
	outputtest.Must(t, write(t.Context(), dir,
		[]output.Named{outputtest.Named(t, "web", outputtest.Disk{"a": "1"}), outputtest.Named(t, "shop", shared), api}))
	outputtest.Must(t, write(t.Context(), dir, []output.Named{web, shop}))

	index, names := openIndex(t, dir)
	if diff := cmp.Diff([]string{"api", "shop", "web"}, names); diff != "" {
		t.Error(diff)
	}
	for _, a := range []output.Named{api, shop, web} {
		wantImage(t, index, a)
	}
	// With no orphan left, the history of a layout does not show.
	fresh := t.TempDir()
	outputtest.Must(t, write(t.Context(), fresh, []output.Named{api, shop, web}))
	outputtest.WantDisk(t, dir, outputtest.Snapshot(t, fresh))
	if got := outputtest.Snapshot(t, dir)[output.Marker]; !strings.HasSuffix(got, "\n.\n") {
		t.Errorf("the marker is %q", got)
	}
}

func TestWriteKeepsWhatOtherToolsWrote(t *testing.T) {
	dir, old := t.TempDir(), outputtest.Named(t, "shop", outputtest.Disk{"a": "1"})
	outputtest.Must(t, write(t.Context(), dir, []output.Named{old}))
	index, _ := openIndex(t, dir)
	nested := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: openImage(t, index, old)})
	platform := v1.Platform{OS: "linux", Architecture: "arm64"}
	outputtest.Must(t, ggcr.Path(dir).AppendIndex(nested, ggcr.WithPlatform(platform)))
	outputtest.Populate(t, dir, outputtest.Disk{"blobs/sha256/abc": "unrelated"})

	outputtest.Must(t, write(t.Context(), dir, []output.Named{outputtest.Named(t, "shop", outputtest.Disk{"a": "2"})}))
	index, names := openIndex(t, dir)
	manifest, err := index.IndexManifest()
	outputtest.Must(t, err)
	if !cmp.Equal(names, []string{"", "shop"}) || !cmp.Equal(manifest.Manifests[0].Platform, &platform) {
		t.Fatalf("the index is %+v", manifest)
	}
	kept, err := index.ImageIndex(manifest.Manifests[0].Digest)
	outputtest.Must(t, err)
	wantImage(t, kept, old)
	if outputtest.Snapshot(t, dir)["blobs/sha256/abc"] != "unrelated" {
		t.Error("a blob that no replaced manifest used is gone")
	}
}

func TestWriteMendsADamagedBlob(t *testing.T) {
	dir, shop := t.TempDir(), outputtest.Named(t, "shop", outputtest.Disk{"a": "1"})
	outputtest.Must(t, write(t.Context(), dir, []output.Named{shop}))
	want := outputtest.Snapshot(t, dir)
	outputtest.Must(t, os.Truncate(filepath.Join(dir, "blobs", "sha256", packed(shop).Layer.Descriptor().Digest.Hex), 0))
	outputtest.Must(t, write(t.Context(), dir, []output.Named{shop}))
	outputtest.WantDisk(t, dir, want)
}

func TestWriteRefuses(t *testing.T) {
	for want, content := range map[string]outputtest.Disk{
		`not an OCI layout, and holds "index.json"`: {"index.json": "mine"},
		"not an OCI layout of version":              {"oci-layout": `{"imageLayoutVersion":"2.0.0"}`},
		"index is damaged":                          {"oci-layout": `{"imageLayoutVersion":"1.0.0"}`, "index.json": "null"},
	} {
		dir := t.TempDir()
		outputtest.Populate(t, dir, content)
		outputtest.WantRefusal(t, dir, func() error { return write(t.Context(), dir, []output.Named{outputtest.Named(t, "shop", nil)}) }, want)
	}
}

func TestWriteIsATransaction(t *testing.T) { outputtest.Suite(t, write) }
