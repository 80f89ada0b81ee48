// Package pack turns a Tree into the blobs and the manifest of an OCI artifact
// in Flux's format. It does no I/O and reads no clock: equal input gives equal bytes.
package pack

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/oci"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const algorithm = "sha256"

// Metadata is everything in a manifest that is not content.
type Metadata struct {
	// Source and Revision say where the content was committed. Each is left out when empty.
	Source   string
	Revision string
	// Created is written in UTC. The zero time stands for the Unix epoch.
	Created time.Time
	// Dirty says that the content is not what Revision gives.
	Dirty bool
	// Revisions maps the name of each source to its URL and revision.
	Revisions map[string]string
	// Paths is empty when they were guessed. Pinned holds HOST/PATH with a digest or a tag.
	Paths, Pinned []string
	// IsLibrary says that the artifact is known to have no path.
	IsLibrary bool
	// Annotations are the user's. They may replace source, revision and created.
	Annotations map[string]string
	// ContentTag says that the artifact is to be uploaded under its content tag.
	ContentTag bool
	// StandardTypes uses the OCI image media types in place of Flux's.
	StandardTypes bool
}

// Blob is bytes with their descriptor.
type Blob struct {
	MediaType string
	// Digest is "sha256:" and the hex digest of Data.
	Digest string
	Data   []byte
}

// Artifact is a packed Tree, ready for a registry or a layout.
type Artifact struct {
	Manifest Blob
	Config   Blob
	Layer    Blob
	// ContentDigest is the digest of the layer's tar before compression.
	ContentDigest string
	// ContentTag is "content-" and 16 digits of ContentDigest, or "" for none.
	ContentTag string
	// Annotations are those of Manifest, and OwnAnnotations the user's among them.
	Annotations, OwnAnnotations map[string]string
}

// Pack returns the artifact that holds t. It is safe for concurrent use, and
// fails only on annotations and paths that cannot be written.
func Pack(t *tree.Tree, m Metadata) (*Artifact, error) {
	if err := checkAnnotations(m.Annotations); err != nil {
		return nil, err
	}
	layer, content, err := packLayer(t)
	if err != nil {
		return nil, report.Errorf(report.RuleFileName, report.Place{}, "cannot pack %w", err).Fix("shorten the path, or ignore the file")
	}

	a := &Artifact{ContentDigest: content, OwnAnnotations: m.Annotations}
	if m.ContentTag {
		a.ContentTag = ociref.ContentTag(content)
	}
	a.Annotations = annotations(m, a.ContentDigest, a.ContentTag)
	if m.StandardTypes {
		a.Config = NewBlob(types.OCIConfigJSON, imageConfig(content))
		a.Layer = NewBlob(types.OCILayer, layer)
	} else {
		// Flux never reads the config. One that says nothing is shared by every artifact.
		a.Config = NewBlob(oci.CanonicalConfigMediaType, []byte("{}"))
		a.Layer = NewBlob(oci.CanonicalContentMediaType, layer)
	}

	manifest, err := json.Marshal(v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		Config:        a.Config.Descriptor(),
		Layers:        []v1.Descriptor{a.Layer.Descriptor()},
		Annotations:   a.Annotations,
	})
	if err != nil {
		return nil, fmt.Errorf("encoding the manifest: %w", err)
	}
	a.Manifest = NewBlob(types.OCIManifestSchema1, manifest)
	return a, nil
}

// imageConfig holds the fields that the OCI image specification requires, for
// registries that validate a config of the standard type.
func imageConfig(content string) []byte {
	return fmt.Appendf(nil, `{"architecture":"unknown","os":"unknown","config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`, content)
}

// NewBlob computes the digest of data.
func NewBlob(mediaType types.MediaType, data []byte) Blob {
	return Blob{MediaType: string(mediaType), Digest: ociref.DigestOf(data), Data: data}
}

// Descriptor returns how a manifest refers to the blob.
func (b Blob) Descriptor() v1.Descriptor {
	return v1.Descriptor{
		MediaType: types.MediaType(b.MediaType),
		Size:      int64(len(b.Data)),
		Digest:    v1.Hash{Algorithm: algorithm, Hex: strings.TrimPrefix(b.Digest, algorithm+":")},
	}
}

func digest(sum []byte) string { return algorithm + ":" + hex.EncodeToString(sum) }
