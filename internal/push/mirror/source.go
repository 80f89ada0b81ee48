package mirror

import (
	"context"
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
)

// Artifact is a manifest, and where it was found.
type Artifact struct {
	*registry.Manifest
	// Ref has the tag that led to it, if any. In a layout it is the address that
	// the artifact was copied from, and is empty when none is recorded.
	Ref ociref.Ref
	// Name is a short name for people.
	Name string
}

// Attachment is a signature, attestation or other referrer, with its manifest.
type Attachment struct {
	sign.Attachment
	Manifest *registry.Manifest
}

// Source reads artifacts from registries or from a layout. All that it returns
// is verified against its digest. It is safe for concurrent use.
type Source interface {
	// Root returns the artifact that the address names.
	Root(ctx context.Context) (Artifact, error)
	// Pinned finds an artifact that another one pins.
	Pinned(ctx context.Context, pin ociref.Ref) (Artifact, error)
	// Content returns the layer that holds an artifact's files.
	Content(ctx context.Context, a Artifact) (*registry.Content, error)
	// Attached returns a manifest's signatures, attestations and other referrers.
	Attached(ctx context.Context, repo ociref.Repository, digest string) ([]Attachment, error)

	// Limits returns those that apply to what is read.
	Limits() limit.Limits

	child(ctx context.Context, repo ociref.Repository, d v1.Descriptor) (*registry.Manifest, error)
	blob(ctx context.Context, repo ociref.Repository, d v1.Descriptor) ([]byte, error)
}

// Open returns the source for an address. A layout needs limits and no
// client, and a registry has those of its client.
func Open(at Address, client *registry.Client, limits limit.Limits) (Source, error) {
	if at.IsLayout() {
		return openLayout(at, limits)
	}
	return registrySource{client, at.Ref}, nil
}

type registrySource struct {
	client *registry.Client
	root   ociref.Ref
}

func (s registrySource) Limits() limit.Limits { return s.client.Limits() }

func (s registrySource) Root(ctx context.Context) (Artifact, error) { return s.read(ctx, s.root) }

func (s registrySource) read(ctx context.Context, ref ociref.Ref) (Artifact, error) {
	if ref.Digest == "" {
		ref.Tag = ref.Identifier()
	}
	m, err := s.client.Manifest(ctx, ref)
	return Artifact{Manifest: m, Ref: ref, Name: ref.Path}, err
}

// Pinned looks beside the root first: the root may itself be a copy.
func (s registrySource) Pinned(ctx context.Context, pin ociref.Ref) (Artifact, error) {
	beside := pin
	beside.Host = s.root.Host
	a, err := s.read(ctx, beside)
	// Some registries deny a repository that they lack. A digest is the same
	// anywhere, but after a denial nothing says that a tag is.
	if err == nil || beside == pin || pin.Digest == "" && !errors.Is(err, registry.ErrNotFound) {
		return a, err
	}
	a, recordedErr := s.read(ctx, pin)
	if recordedErr != nil {
		return a, fmt.Errorf("%s did not give the pinned %s, and at its own registry: %w", beside.Host, pin.Path, recordedErr)
	}
	return a, nil
}

func (s registrySource) Content(ctx context.Context, a Artifact) (*registry.Content, error) {
	return s.client.Content(ctx, a.Ref.WithDigest(a.Digest), "")
}

func (s registrySource) Attached(ctx context.Context, repo ociref.Repository, digest string) ([]Attachment, error) {
	found, err := sign.Attached(ctx, s.client, repo, digest)
	if err != nil {
		return nil, err
	}
	all := make([]Attachment, len(found))
	for i, a := range found {
		all[i].Attachment = a
		if all[i].Manifest, err = s.client.Manifest(ctx, repo.WithDigest(a.Digest)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s registrySource) child(ctx context.Context, repo ociref.Repository, d v1.Descriptor) (*registry.Manifest, error) {
	return s.client.Manifest(ctx, repo.WithDigest(d.Digest.String()))
}

func (s registrySource) blob(ctx context.Context, repo ociref.Repository, d v1.Descriptor) ([]byte, error) {
	return s.client.Blob(ctx, repo, d)
}
