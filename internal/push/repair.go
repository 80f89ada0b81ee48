package push

import (
	"context"
	"errors"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// findLost asks for the blobs of a kept manifest, and plans to upload those that the registry has lost or damaged.
// That is done under --repair, and before clusters are given the manifest. Other runs are spared the requests.
func (p *Plan) findLost(ctx context.Context, client *registry.Client) error {
	if p.upload != nil || !p.Repair && len(p.watchedTags) == 0 {
		return nil
	}
	for _, blob := range p.keptBlobs() {
		if !p.Repair && blob.Digest == p.Artifact.Config.Digest {
			continue // Flux never reads it
		}
		isSound, err := isSound(ctx, client, p.Repository, blob.Descriptor())
		if err != nil {
			return err
		}
		if !isSound {
			p.lost = append(p.lost, blob)
			p.Repaired, p.Status = append(p.Repaired, blob.Digest), report.Pushed
			p.warn(report.Warningf(report.RuleLayer, report.Place{}, "%s has lost or damaged blob %s, so it is uploaded again",
				p.Repository.URL(), blob.Digest).Fix("find out why; `fluxpack push --repair` looks at the other artifacts"))
		}
	}
	return nil
}

// keptBlobs returns the blobs of the plan's manifest whose bytes this run has built. A layer that it has not, because
// another compressor wrote it, was downloaded and compared before the manifest was kept.
func (p *Plan) keptBlobs() []pack.Blob {
	if p.Artifact == nil {
		return nil
	}
	named := append([]v1.Descriptor{p.manifest.Config}, p.manifest.Layers...)
	return slices.DeleteFunc([]pack.Blob{p.Artifact.Config, p.Artifact.Layer}, func(blob pack.Blob) bool {
		return !slices.ContainsFunc(named, func(d v1.Descriptor) bool { return d.Digest.String() == blob.Digest })
	})
}

// isSound downloads the blob, since a registry answers HEAD from its database and not from the bytes.
func isSound(ctx context.Context, client *registry.Client, repo ociref.Repository, blob v1.Descriptor) (bool, error) {
	_, err := client.Blob(ctx, repo, blob)
	if errors.Is(err, registry.ErrDamaged) {
		return false, nil
	}
	return err == nil, err
}

// restore uploads the lost blobs. A registry may take an upload and keep its damaged copy, so each is read back.
func (p *Plan) restore(ctx context.Context, client *registry.Client) error {
	for ; len(p.lost) > 0; p.lost = p.lost[1:] {
		blob := p.lost[0]
		if err := client.PutBlob(ctx, p.Repository, blob.Digest, blob.Data); err != nil {
			return err
		}
		isSound, err := isSound(ctx, client, p.Repository, blob.Descriptor())
		if err != nil {
			return err
		}
		if !isSound {
			return report.Remotef("%s keeps its damaged copy of blob %s", p.Repository.URL(), blob.Digest).
				Fix("delete the blob from the registry's storage, or change any file, which makes a new layer")
		}
	}
	return nil
}

// put writes the plan's manifest. A registry refuses a kept one whose blob it has lost, and is then given that blob.
func (p *Plan) put(ctx context.Context, client *registry.Client, ref ociref.Ref) error {
	err := client.PutManifest(ctx, ref, p.manifest.MediaType, p.manifest.Raw)
	if !registry.LacksBlob(err) || len(p.keptBlobs()) == 0 {
		return err
	}
	p.lost = p.keptBlobs()
	if err := p.restore(ctx, client); err != nil {
		return err
	}
	p.warnLate(report.Warningf(report.RuleLayer, report.Place{},
		"%s had lost a blob of %s, so it was uploaded again", p.Repository.URL(), p.Digest).
		Fix("find out why; `fluxpack push --repair` looks at the other artifacts"))
	return client.PutManifest(ctx, ref, p.manifest.MediaType, p.manifest.Raw)
}
