// Package dag describes a manifest together with all that travels with it: its blobs,
// the manifests of an index, and signatures. It is what registries and layouts are given to write.
package dag

import (
	"context"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Reader reads from a registry or a layout. All that it returns is verified against
// its digest. It is safe for concurrent use.
type Reader interface {
	Manifest(ctx context.Context, repo ociref.Repository, d v1.Descriptor) (*registry.Manifest, error)
	Blob(ctx context.Context, repo ociref.Repository, d v1.Descriptor) ([]byte, error)
	// Attached returns a manifest's signatures, attestations and other referrers.
	Attached(ctx context.Context, repo ociref.Repository, digest string) ([]sign.Attachment, error)
}

// Node is a manifest, and the way to all that it refers to.
type Node struct {
	*registry.Manifest
	// Tag is set for a legacy signature or attestation, which only its tag ties to its subject.
	Tag string
	// Manifests are those of an index. Attached are the signatures and other referrers.
	Manifests, Attached []*Node
	// ReadBlob returns one of Blobs.
	ReadBlob func(context.Context, v1.Descriptor) ([]byte, error)
}

// Blobs lists the config and the layers, but for layers that clients download from elsewhere.
func (n *Node) Blobs() []v1.Descriptor {
	if n.Config.Digest.Hex == "" {
		return nil
	}
	return slices.DeleteFunc(append([]v1.Descriptor{n.Config}, n.Layers...), func(d v1.Descriptor) bool {
		return len(d.URLs) > 0 && !d.MediaType.IsDistributable()
	})
}

// Load reads the manifests below m, and those attached to any of them. It reads no blob.
func Load(ctx context.Context, r Reader, repo ociref.Repository, m *registry.Manifest) (*Node, error) {
	return load(ctx, r, repo, m, nil)
}

// load is given the digests that led to m, so that it can refuse a cycle.
func load(ctx context.Context, r Reader, repo ociref.Repository, m *registry.Manifest, above []string) (*Node, error) {
	if slices.Contains(above, m.Digest) || !types.MediaType(m.MediaType).IsIndex() && m.Config.Digest.Hex == "" {
		return nil, report.Errorf(report.RuleCopy, report.Place{}, "%s, of type %q, is not a well-formed image manifest or index",
			m.Digest, m.MediaType).Fix("publish it again in the OCI format")
	}
	n := &Node{Manifest: m}
	n.ReadBlob = func(ctx context.Context, d v1.Descriptor) ([]byte, error) { return r.Blob(ctx, repo, d) }
	above = append(slices.Clip(above), m.Digest)
	for _, d := range m.Children {
		read, err := r.Manifest(ctx, repo, d)
		if err != nil {
			return nil, err
		}
		child, err := load(ctx, r, repo, read, above)
		if err != nil {
			return nil, err
		}
		n.Manifests = append(n.Manifests, child)
	}
	attachments, err := r.Attached(ctx, repo, m.Digest)
	if err != nil {
		return nil, err
	}
	for _, a := range attachments {
		attached, err := load(ctx, r, repo, a.Manifest, above)
		if err != nil {
			return nil, err
		}
		attached.Tag = a.Tag
		n.Attached = append(n.Attached, attached)
	}
	return n, nil
}
