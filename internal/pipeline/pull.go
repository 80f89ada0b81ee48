package pipeline

import (
	"context"
	"path"

	"github.com/fluxpack/fluxpack/internal/artifact/published"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Pull writes the files of a published artifact to dir.
func Pull(ctx context.Context, client *registry.Client, ref ociref.Ref, layerMediaType, dir string) *report.Report {
	rep, entry := report.New(), entryFor(ref)
	rep.Artifacts = append(rep.Artifacts, entry)
	a, err := published.Fetch(ctx, client, ref, layerMediaType, yamldoc.NewParser(client.Limits()))
	if rep.Fail(err) || rep.Fail(output.Extract(ctx, dir, a.Files)) {
		return rep
	}
	entry.Status, entry.Files = report.Pulled, a.Files.Len()
	entry.Digest, entry.URL = a.Digest, ref.WithDigest(a.Digest).URL()
	return rep
}

// entryFor describes an artifact that is known by its address alone.
func entryFor(ref ociref.Ref) *report.Artifact {
	entry := report.NewArtifact(path.Base(ref.Path))
	entry.Repository = ref.Repository.String()
	if ref.Digest == "" {
		entry.Tags = []string{ref.Identifier()}
	}
	return entry
}
