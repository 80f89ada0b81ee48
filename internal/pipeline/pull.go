package pipeline

import (
	"context"
	"fmt"
	"path"

	"github.com/fluxpack/fluxpack/internal/archive"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/diag"
	"github.com/fluxpack/fluxpack/internal/ociref"
	"github.com/fluxpack/fluxpack/internal/output"
	"github.com/fluxpack/fluxpack/internal/registry"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/tree"
)

// Pull writes the files of a published artifact to dir.
func Pull(ctx context.Context, client *registry.Client, ref ociref.Ref, layerMediaType, dir string) *report.Report {
	rep, entry := report.New(), report.NewArtifact(path.Base(ref.Path))
	rep.Artifacts, entry.Repository = append(rep.Artifacts, entry), ref.Repository.String()
	if ref.Digest == "" {
		entry.Tags = []string{ref.Identifier()}
	}
	files, digest, err := download(ctx, client, ref, layerMediaType)
	if rep.Fail(err) || rep.Fail(output.Extract(ctx, dir, files)) {
		return rep
	}
	entry.Status, entry.Files = report.Pulled, files.Len()
	entry.Digest, entry.URL = digest, ref.WithDigest(digest).URL()
	return rep
}

// download returns the files of a published artifact, and its digest.
func download(ctx context.Context, client *registry.Client, ref ociref.Ref, layerMediaType string) (*tree.Tree, string, error) {
	content, err := client.Content(ctx, ref, layerMediaType)
	if err != nil {
		return nil, "", err
	}
	index, err := archive.Unpack(content.Data)
	if err != nil {
		return nil, "", diag.Errorf("archive", diag.Place{}, "cannot unpack %s: %w", ref.URL(), err)
	}
	files, err := compose.Flatten(index)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", ref.URL(), err)
	}
	return files, content.Digest, nil
}
