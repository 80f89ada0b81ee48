package push

import (
	"context"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// smallBlob is the size up to which sending a blob again costs about as much
// as asking whether the registry has it.
const smallBlob = 256 << 10

// uploadParts sends what a registry demands before it accepts n: its blobs, or the manifests of an index.
func (p *Plan) uploadParts(ctx context.Context, client *registry.Client, n *dag.Node) error {
	for _, child := range n.Manifests {
		ref := p.Repository.WithDigest(child.Digest)
		has, err := client.HasManifest(ctx, ref)
		if err != nil {
			return err
		}
		if has {
			continue
		}
		if err := p.uploadParts(ctx, client, child); err != nil {
			return err
		}
		if err := client.PutManifest(ctx, ref, child.MediaType, child.Raw); err != nil {
			return err
		}
	}
	var pool errgroup.Group
	pool.SetLimit(2) // a config and a layer; each blob is held in memory
	for _, d := range n.Blobs() {
		pool.Go(func() error { return p.uploadBlob(ctx, client, n, d) })
	}
	return pool.Wait()
}

func (p *Plan) uploadBlob(ctx context.Context, client *registry.Client, n *dag.Node, d v1.Descriptor) error {
	// A packed artifact has the same config in every version, so a repository in use has it.
	// Its layer is there only if an earlier run broke off. A copy always asks, to spare the download too.
	if p.source != nil || d.Size > smallBlob || p.inUse && d.Digest == n.Config.Digest {
		has, err := client.HasBlob(ctx, p.Repository, d.Digest.String())
		if has || err != nil {
			return err
		}
	}
	data, err := n.ReadBlob(ctx, d)
	if err != nil {
		return err
	}
	return client.PutBlob(ctx, p.Repository, d.Digest.String(), data)
}

// sign gives the uploaded manifest the signatures that were copied with it, and those of signer, which may be nil.
func (p *Plan) sign(ctx context.Context, client *registry.Client, signer Signer) error {
	if err := p.attach(ctx, client); err != nil {
		return inArtifact(p.Name, err)
	}
	if signer != nil {
		manifest := pack.Blob{MediaType: p.manifest.MediaType, Digest: p.manifest.Digest, Data: p.manifest.Raw}
		warnings, err := signer.Ensure(ctx, client, p.Repository, manifest)
		if err != nil {
			return inArtifact(p.Name, err)
		}
		p.Signed, p.LateWarnings = true, append(p.LateWarnings, warnings...)
	}
	p.attachments, p.unsigned = nil, false
	return nil
}
