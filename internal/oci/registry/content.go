package registry

import (
	"context"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const maxIndexDepth = 4

// FirstLayer stands in place of a media type, and chooses as an OCIRepository with no layerSelector does.
const FirstLayer = "the first layer"

// Content is the layer that holds an artifact's files.
type Content struct {
	// Digest is what the reference resolves to. That may be an index.
	Digest string
	// Annotations are those of the manifest that lists the layer.
	Annotations map[string]string
	// MediaType and Data are the layer's.
	MediaType string
	Data      []byte
}

// Content downloads and verifies one layer of the artifact at ref: the first of
// layerMediaType if that is given, else the only layer, else the only one of
// Flux's type, else the only tar+gzip.
func (c *Client) Content(ctx context.Context, ref ociref.Ref, layerMediaType string) (*Content, error) {
	top, err := c.Manifest(ctx, ref)
	if err != nil {
		return nil, err
	}
	m := top
	for depth := 0; len(m.Children) > 0 && depth < maxIndexDepth; depth++ {
		i := slices.IndexFunc(m.Children, isDefaultPlatform)
		if i < 0 {
			return nil, report.Errorf(report.RuleLayer, report.Place{},
				"%s is an index with no manifest for linux/amd64, the one that Flux reads", ref.URL()).
				Fix("name one of its manifests by digest")
		}
		if m, err = c.Manifest(ctx, ref.WithDigest(m.Children[i].Digest.String())); err != nil {
			return nil, err
		}
	}
	layer, err := pickLayer(ref, m, layerMediaType)
	if err != nil {
		return nil, err
	}
	data, err := c.Blob(ctx, ref.Repository, layer)
	if err != nil {
		return nil, err
	}
	return &Content{Digest: top.Digest, Annotations: m.Annotations, MediaType: string(layer.MediaType), Data: data}, nil
}

// isDefaultPlatform is how Flux chooses among the manifests of an index.
func isDefaultPlatform(child v1.Descriptor) bool {
	return child.Platform == nil || (child.Platform.OS == "linux" && child.Platform.Architecture == "amd64")
}

// IsArchive reports whether a layer's media type says tar and gzip.
func IsArchive(mediaType string) bool {
	return strings.HasSuffix(mediaType, "tar+gzip") || strings.HasSuffix(mediaType, "tar.gzip")
}

func isFluxArchive(mediaType string) bool {
	return strings.HasPrefix(mediaType, fluxTypePrefix) && IsArchive(mediaType)
}

func pickLayer(ref ociref.Ref, m *Manifest, want string) (v1.Descriptor, error) {
	if len(m.Layers) == 0 {
		return v1.Descriptor{}, report.Errorf(report.RuleLayer, report.Place{},
			"%s has no layer to read: its manifest is of type %q", ref.URL(), m.MediaType).
			Fix("point at an artifact that holds files")
	}
	have := make([]string, len(m.Layers))
	for i, layer := range m.Layers {
		have[i] = string(layer.MediaType)
	}
	if want == FirstLayer {
		return m.Layers[0], nil
	}
	if want != "" {
		if i := slices.Index(have, want); i >= 0 {
			return m.Layers[i], nil
		}
		return v1.Descriptor{}, report.Errorf(report.RuleLayer, report.Place{}, "%s has no layer of type %q, only %q", ref.URL(), want, have).
			Fix("set layerMediaType to one of them")
	}
	if len(have) == 1 {
		return m.Layers[0], nil
	}
	for _, matches := range []func(string) bool{isFluxArchive, IsArchive} {
		if i := slices.IndexFunc(have, matches); i >= 0 && !slices.ContainsFunc(have[i+1:], matches) {
			return m.Layers[i], nil
		}
	}
	return v1.Descriptor{}, report.Errorf(report.RuleLayer, report.Place{},
		"%s has %d layers, and it is not clear which holds the files: %q", ref.URL(), len(have), have).
		Fix("set layerMediaType to one of them; the first layer of that type is read")
}
