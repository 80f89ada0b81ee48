// Package remove deletes manifests and tags, through whichever API a registry has for that: the OCI API,
// GitHub's Packages API or ECR's. It believes none of them, and reads back what it has deleted.
package remove

import (
	"context"
	"errors"
	"sync"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/cloudlogin"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// ErrCannotUntag says that a registry removes a tag only along with its manifest. Nothing was changed.
var ErrCannotUntag = errors.New("the registry cannot remove one tag of a manifest")

// Options configures a Remover.
type Options struct {
	Registry *registry.Client
	Getenv   func(string) string
	// OnAWS reports whether the user has named AWS as the provider of a host. It may be nil.
	OnAWS func(host string) bool
	// Network is for GitHub's API.
	Network transport.Options
}

// api deletes the manifest at ref's digest, or else removes ref's tag. It succeeds if there is no such thing.
type api interface {
	Delete(ctx context.Context, ref ociref.Ref) error
}

// Remover serves one run. It is safe for concurrent use.
type Remover struct {
	Options
	// vendors has the operator's own API of each host, or nil.
	vendors memo.Map[string, api]
	// bypassed has the hosts whose OCI API has refused, and keepsTags those that cannot remove one tag.
	bypassed, keepsTags sync.Map
}

// New returns a Remover. It opens no connection.
func New(opts Options) *Remover { return &Remover{Options: opts} }

// CanUntag reports whether host can remove one tag of a manifest, as far as is known. Only trying tells for sure.
func (r *Remover) CanUntag(host string) bool {
	_, keeps := r.keepsTags.Load(host)
	return !keeps && !r.isGitHub(host)
}

// Manifest deletes the manifest at ref's digest, and with it tags, which must be all that it has.
func (r *Remover) Manifest(ctx context.Context, ref ociref.Ref, tags []string) error {
	err := r.send(ctx, ref)
	if registry.IsInUse(err) && len(tags) > 0 && r.dropTags(ctx, ref, tags) == nil {
		err = r.send(ctx, ref) // Artifact Registry wants the tags gone first
	}
	if errors.Is(err, registry.ErrUnsupported) {
		return report.Remotef("%w", err).Fix("turn deletion on in the registry; distribution needs REGISTRY_STORAGE_DELETE_ENABLED=true")
	}
	if err != nil {
		return err
	}
	return r.dropTags(ctx, ref, tags)
}

// dropTags removes those of tags that still hold ref's digest. Most registries have removed them with the manifest.
func (r *Remover) dropTags(ctx context.Context, ref ociref.Ref, tags []string) error {
	if _, isBypassed := r.bypassed.Load(ref.Host); isBypassed {
		return nil // the operator's API has said that the manifest is gone, and the registry may learn of that later
	}
	for _, tag := range tags {
		held, err := r.holds(ctx, ref.WithTag(tag))
		if err == nil && held == ref.Digest {
			err = r.Tag(ctx, ref.WithTag(tag), ref.Digest)
		}
		if errors.Is(err, ErrCannotUntag) {
			return report.Remotef("registry %s still serves %s after it was told to delete it", ref.Host, ref.WithTag(tag)).
				Fix("check that the credentials may delete, and run the command again")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Tag removes ref's tag, which holds digest, or returns ErrCannotUntag.
func (r *Remover) Tag(ctx context.Context, ref ociref.Ref, digest string) error {
	if !r.CanUntag(ref.Host) {
		return ErrCannotUntag
	}
	err := r.send(ctx, ref)
	if err == nil {
		// A registry that has no route for this answers 404, as for a tag that is gone.
		var held string
		if held, err = r.holds(ctx, ref); held == digest {
			err = registry.ErrUnsupported
		}
	}
	if errors.Is(err, registry.ErrUnsupported) {
		r.KeepsTags(ref.Host)
		return ErrCannotUntag
	}
	return err
}

// KeepsTags notes that host cannot remove one tag of a manifest.
func (r *Remover) KeepsTags(host string) { r.keepsTags.Store(host, true) }

// holds returns the digest of a tag, or "".
func (r *Remover) holds(ctx context.Context, ref ociref.Ref) (string, error) {
	m, err := r.Registry.Sidecar(ctx, ref.Repository, ref.Tag)
	if m == nil {
		return "", err
	}
	return m.Digest, nil
}

// send asks the OCI API, unless the host's name or an earlier answer says that it does not delete.
func (r *Remover) send(ctx context.Context, ref ociref.Ref) error {
	refusal := registry.ErrUnsupported
	if _, isBypassed := r.bypassed.Load(ref.Host); !isBypassed && !r.isGitHub(ref.Host) && !cloudlogin.IsECR(ref.Host) {
		refusal = r.Registry.Delete(ctx, ref)
		if !errors.Is(refusal, registry.ErrUnsupported) {
			return refusal
		}
	}
	vendor, err := r.vendors.Get(ref.Host, func() (api, error) { return r.openVendor(ctx, ref.Host) })
	if err != nil {
		return err
	}
	if vendor == nil {
		return refusal
	}
	if err = vendor.Delete(ctx, ref); err == nil {
		r.bypassed.Store(ref.Host, true)
	}
	return err
}

func (r *Remover) openVendor(ctx context.Context, host string) (api, error) {
	if cloudlogin.IsECR(host) || r.OnAWS != nil && r.OnAWS(host) {
		return cloudlogin.OpenECR(ctx, host)
	}
	if base := r.githubAPI(host); base != nil {
		return r.openGitHub(ctx, host, base)
	}
	return nil, nil
}
