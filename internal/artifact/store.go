// Package artifact finds published artifacts, in registries and in OCI layouts,
// and follows the pins from one to the next.
package artifact

import (
	"context"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/layout"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
)

// Stored is an artifact's manifest, and where it was found.
type Stored struct {
	*registry.Manifest
	// Ref has the tag that led to it, if any. In a layout it is the address that
	// the artifact was copied from, and is empty when none is recorded.
	Ref ociref.Ref
	// Name is a short name for people.
	Name string
}

// Store is where artifacts are read from: registries, or a layout. All that it
// returns is verified against its digest. It is safe for concurrent use.
type Store interface {
	dag.Reader
	Resolver
	// Root returns the artifact that the store's address names.
	Root(ctx context.Context) (Stored, error)
	// Content returns the layer that holds an artifact's files.
	Content(ctx context.Context, a Stored) (*registry.Content, error)
	// Limits returns those that apply to what is read.
	Limits() limit.Limits
}

// Open returns the store for an address. A layout needs limits and no client,
// and a registry has the limits of its client.
func Open(at Address, client *registry.Client, limits limit.Limits) (Store, error) {
	if !at.IsLayout() {
		return registryStore{client, at.Ref}, nil
	}
	l, err := layout.Read(at.Dir, limits)
	if err != nil {
		return nil, err
	}
	return layoutStore{l, at}, nil
}

// IsInternalTag reports whether tag is a content tag, or one that holds
// signatures, attestations or an index of referrers.
func IsInternalTag(tag string) bool { return ociref.IsContentTag(tag) || sign.IsAttachmentTag(tag) }

// NodeOf returns a packed artifact in the form that registries and layouts are given.
func NodeOf(a *pack.Artifact) *dag.Node {
	config := a.Config.Descriptor()
	return &dag.Node{
		Manifest: &registry.Manifest{
			Raw: a.Manifest.Data, Digest: a.Manifest.Digest, MediaType: a.Manifest.MediaType,
			Annotations: a.Annotations, Config: config, Layers: []v1.Descriptor{a.Layer.Descriptor()},
		},
		ReadBlob: func(_ context.Context, d v1.Descriptor) ([]byte, error) {
			if d.Digest == config.Digest {
				return a.Config.Data, nil
			}
			return a.Layer.Data, nil
		},
	}
}
