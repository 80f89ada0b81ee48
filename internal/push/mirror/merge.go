package mirror

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
)

// mergeLegacy returns what a legacy tag, which has a layer per signature, must
// hold to keep the layers of held and gain those of incoming. That is one of the
// two where it has them all, else a new manifest with its config. held may be nil.
func mergeLegacy(held, incoming *registry.Manifest) (_ *registry.Manifest, config []byte, _ error) {
	if held == nil {
		return incoming, nil, nil
	}
	gained := lacking(held.Layers, incoming.Layers)
	if len(gained) == 0 {
		return held, nil, nil
	}
	if len(lacking(incoming.Layers, held.Layers)) == 0 {
		return incoming, nil, nil
	}
	merged := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Layers: slices.Concat(held.Layers, gained), Annotations: held.Annotations}
	file := v1.ConfigFile{RootFS: v1.RootFS{Type: "layers"}}
	for _, layer := range merged.Layers {
		file.RootFS.DiffIDs = append(file.RootFS.DiffIDs, layer.Digest)
	}
	config, configDigest, err := encode(file)
	if err != nil {
		return nil, nil, err
	}
	merged.Config = v1.Descriptor{MediaType: types.OCIConfigJSON, Digest: configDigest, Size: int64(len(config))}
	raw, digest, err := encode(merged)
	return &registry.Manifest{
		Raw: raw, Digest: digest.String(), MediaType: string(merged.MediaType),
		Annotations: merged.Annotations, Config: merged.Config, Layers: merged.Layers,
	}, config, err
}

// lacking returns the layers of want that are not in have. Signatures of one
// payload share a digest, and differ only in their annotations.
func lacking(have, want []v1.Descriptor) []v1.Descriptor {
	return slices.DeleteFunc(slices.Clone(want), func(w v1.Descriptor) bool {
		return slices.ContainsFunc(have, func(h v1.Descriptor) bool {
			return h.Digest == w.Digest && maps.Equal(h.Annotations, w.Annotations)
		})
	})
}

func encode[T v1.Manifest | v1.ConfigFile](document T) ([]byte, v1.Hash, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return nil, v1.Hash{}, err
	}
	digest, _, err := v1.SHA256(bytes.NewReader(data))
	return data, digest, err
}
