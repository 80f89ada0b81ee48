package driver

import (
	"fmt"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// Pin names one version of a source for good. It is plain data without
// credentials or host paths. A directory has no versions, and the zero Pin.
// The tags are the format of the lock file.
type Pin struct {
	// Ref is the branch or tag that led to the version, if one did.
	Ref string `yaml:"ref,omitempty"`
	// Commit is the SHA-1 of a Git commit, in hex.
	Commit string `yaml:"commit,omitempty"`
	// Digest is that of an OCI manifest, or of Objects.
	Digest string `yaml:"digest,omitempty"`
	// Objects is the content of a bucket's prefix, sorted by key.
	Objects []Object `yaml:"objects,omitempty"`
}

// Object is one version of one object in a bucket.
type Object struct {
	// Key includes the prefix.
	Key string `yaml:"key"`
	// ETag has no quotes.
	ETag string `yaml:"etag"`
	Size int64  `yaml:"size"`
	// Version is the object's version or generation, where the bucket keeps them.
	Version string `yaml:"version,omitempty"`
	// Digest is that of the object's bytes.
	Digest string `yaml:"digest"`
}

// PinObjects pins objects, which are sorted by key. The digest is computed as
// Flux computes the revision of a Bucket.
func PinObjects(objects []Object) Pin {
	var lines []byte
	for _, o := range objects {
		lines = fmt.Appendf(lines, "%s %s\n", o.Key, o.ETag)
	}
	return Pin{Digest: ociref.DigestOf(lines), Objects: objects}
}

// Revision gives the pin in Flux's form: [REF@]ALGORITHM:HASH.
func (p Pin) Revision() string {
	id := p.Digest
	if p.Commit != "" {
		id = "sha1:" + p.Commit
	}
	if p.Ref == "" {
		return id
	}
	return p.Ref + "@" + id
}
