package artifact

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

type registryStore struct {
	client *registry.Client
	root   ociref.Ref
}

func (s registryStore) Root(ctx context.Context) (Stored, error) { return read(ctx, s.client, s.root) }

func (s registryStore) Resolve(ctx context.Context, pin ociref.Ref, _ Stored) (Stored, error) {
	return ReadPinned(ctx, s.client, pin, s.root.Host)
}

func (s registryStore) Content(ctx context.Context, a Stored) (*registry.Content, error) {
	return s.client.Content(ctx, a.Ref.WithDigest(a.Digest), "")
}

func (s registryStore) Manifest(ctx context.Context, repo ociref.Repository, d v1.Descriptor) (*registry.Manifest, error) {
	return s.client.Manifest(ctx, repo.WithDigest(d.Digest.String()))
}

func (s registryStore) Blob(ctx context.Context, repo ociref.Repository, d v1.Descriptor) ([]byte, error) {
	return s.client.Blob(ctx, repo, d)
}

func (s registryStore) Attached(ctx context.Context, repo ociref.Repository, digest string) ([]sign.Attachment, error) {
	return sign.Attached(ctx, s.client, repo, digest)
}

func (s registryStore) Limits() limit.Limits { return s.client.Limits() }

// ReadPinned looks for a pinned artifact on host, and then at the address in the pin.
// A copy keeps the pins of its original byte for byte, but has the artifacts that
// they name under the same paths on its own host.
func ReadPinned(ctx context.Context, client *registry.Client, pin ociref.Ref, host string) (Stored, error) {
	copied := pin
	copied.Host = host
	a, err := read(ctx, client, copied)
	// Some registries deny access to a repository that they lack. A digest is the same
	// anywhere, so any failure leads on. A tag is not, so it must be known to be absent.
	if err == nil || copied == pin || pin.Digest == "" && !errors.Is(err, registry.ErrNotFound) {
		return a, err
	}
	a, err = read(ctx, client, pin)
	if err != nil {
		return a, fmt.Errorf("%s did not give the pinned %s, and at its own registry: %w", host, pin.Path, err)
	}
	return a, nil
}

func read(ctx context.Context, client *registry.Client, ref ociref.Ref) (Stored, error) {
	if ref.Digest == "" {
		ref.Tag = ref.Identifier()
	}
	m, err := client.Manifest(ctx, ref)
	return Stored{Manifest: m, Ref: ref, Name: ref.Path}, err
}
