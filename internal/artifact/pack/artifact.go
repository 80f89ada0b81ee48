// Package pack turns a Tree into the blobs and the manifest of an OCI artifact
// in Flux's format. It does no I/O and reads no clock: equal input gives equal bytes.
package pack

import "time"

// Annotations that fluxpack adds to Flux's source, revision and created.
const (
	// ContentAnnotation holds the content digest. It is a hint for people:
	// anyone can write it, so it never proves what a layer holds.
	ContentAnnotation = "io.fluxpack.content-digest"
	// ContentTagAnnotation names the content tag that the manifest was uploaded
	// under. It is absent when there was none.
	ContentTagAnnotation = "io.fluxpack.content-tag"
	// PinAnnotationPrefix and a source's name hold that source's pin.
	PinAnnotationPrefix = "io.fluxpack.source."
)

// Metadata is everything in a manifest that is not content.
type Metadata struct {
	// Source and Revision say where the content was committed. Each is left out when empty.
	Source   string
	Revision string
	// Created is written in UTC. The zero time stands for the Unix epoch.
	Created time.Time
	// Pins maps the name of each source to its URL and revision.
	Pins map[string]string
	// Paths is empty when they were guessed. Pinned holds HOST/PATH with a digest or a tag.
	Paths, Pinned []string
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
