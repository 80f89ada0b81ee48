package rig

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/oci"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// PushRaw publishes files under the "latest" tag of the repository at an oci://
// URL exactly as they are: no tool filters, converts or checks them.
func PushRaw(t testing.TB, url string, files Files) {
	t.Helper()
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), oci.CanonicalConfigMediaType)
	image, err := mutate.AppendLayers(image, static.NewLayer(Archive(t, files), oci.CanonicalContentMediaType))
	must(t, err)
	must(t, crane.Push(image, strings.TrimPrefix(url, "oci://")+":latest", crane.Insecure, crane.WithContext(t.Context())))
}

// Archive returns files as a gzipped tar archive.
func Archive(t testing.TB, files Files) []byte {
	t.Helper()
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := archive.Write([]byte(files[name]))
		must(t, err)
	}
	must(t, archive.Close())
	must(t, compressed.Close())
	return packed.Bytes()
}
