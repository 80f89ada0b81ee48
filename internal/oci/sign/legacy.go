package sign

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	legacySuffix    = ".sig"
	legacyLayerType = "application/vnd.dev.cosign.simplesigning.v1+json"
	legacyClaimType = "cosign container image signature"
)

// simpleSigning is the payload of a legacy signature.
type simpleSigning struct {
	Critical struct {
		Identity struct {
			Repository string `json:"docker-reference"`
		} `json:"identity"`
		Image struct {
			Digest string `json:"docker-manifest-digest"`
		} `json:"image"`
		Type string `json:"type"`
	} `json:"critical"`
	Optional json.RawMessage `json:"optional"`
}

// checkLegacy looks for a layer of the signature tag that v accepts.
func (a artifact) checkLegacy(ctx context.Context, v verifier) (found verdict, err error) {
	m, err := a.client.Sidecar(ctx, a.ref.Repository, a.tag(legacySuffix))
	if m == nil {
		return found, err
	}
	for _, layer := range m.Layers {
		identity, err := a.checkLayer(ctx, v, layer)
		if err := found.note(ctx, identity, err); err != nil || found.valid {
			return found, err
		}
	}
	return found, nil
}

// checkLayer does not compare the payload's repository, so that a signature outlives a copy.
func (a artifact) checkLayer(ctx context.Context, v verifier, layer v1.Descriptor) (*Identity, error) {
	signature, err := base64.StdEncoding.DecodeString(layer.Annotations[signatureAnnotation])
	if err != nil || len(signature) == 0 {
		return nil, errors.New("its layer holds no signature")
	}
	payload, err := a.read(ctx, layer)
	if err != nil {
		return nil, err
	}
	var claim simpleSigning
	if json.Unmarshal(payload, &claim) != nil || claim.Critical.Type != legacyClaimType {
		return nil, errors.New("its payload is not that of a cosign signature")
	}
	if signed := claim.Critical.Image.Digest; signed != a.ref.Digest {
		return nil, fmt.Errorf("it signs another artifact, %.71q", signed)
	}
	return v.verifyLegacy(ctx, payload, legacySignature{signature, layer.Annotations})
}

// addLegacy appends a layer to the signature tag.
func (a artifact) addLegacy(ctx context.Context, p producer) error {
	var claim simpleSigning
	claim.Critical.Identity.Repository = a.ref.Repository.String()
	claim.Critical.Image.Digest, claim.Critical.Type = a.ref.Digest, legacyClaimType
	payload, err := json.Marshal(claim)
	if err != nil {
		return err
	}
	sig, err := p.signLegacy(ctx, payload)
	if err != nil {
		return err
	}
	layer, err := a.upload(ctx, legacyLayerType, payload)
	if err != nil {
		return err
	}
	layer.Annotations = map[string]string{}
	maps.Copy(layer.Annotations, sig.annotations)
	layer.Annotations[signatureAnnotation] = base64.StdEncoding.EncodeToString(sig.signature)
	m, config, err := legacyManifest(types.OCIManifestSchema1, []v1.Descriptor{layer}, nil)
	if err != nil {
		return err
	}
	return a.amendLegacy(ctx, a.tag(legacySuffix), m, config)
}

// MergeLegacy returns what a legacy tag, which has a layer per signature, must hold to
// keep the layers of held and gain those of incoming. That is one of the two where it
// has them all. Otherwise it is a new manifest, and config is its config blob. held may be nil.
func MergeLegacy(held, incoming *registry.Manifest) (_ *registry.Manifest, config []byte, _ error) {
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
	return legacyManifest(types.MediaType(incoming.MediaType), slices.Concat(held.Layers, gained), held.Annotations)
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

// legacyManifest returns a manifest of layers, and an image config that lists them, as strict registries demand.
func legacyManifest(kind types.MediaType, layers []v1.Descriptor, annotations map[string]string) (*registry.Manifest, []byte, error) {
	image := v1.ConfigFile{RootFS: v1.RootFS{Type: "layers"}}
	for _, layer := range layers {
		image.RootFS.DiffIDs = append(image.RootFS.DiffIDs, layer.Digest)
	}
	config, err := json.Marshal(image)
	if err != nil {
		return nil, nil, err
	}
	m := &registry.Manifest{MediaType: string(kind), Layers: layers, Annotations: annotations}
	m.Config = pack.NewBlob(types.OCIConfigJSON, config).Descriptor()
	m.Raw, err = json.Marshal(v1.Manifest{SchemaVersion: 2, MediaType: kind, Config: m.Config, Layers: layers, Annotations: annotations})
	m.Digest = ociref.DigestOf(m.Raw)
	return m, config, err
}

// amendLegacy adds the layers of incoming to a legacy tag. The registry must have those
// layers. config is incoming's config blob, or nil if the registry has that too.
func (a artifact) amendLegacy(ctx context.Context, tag string, incoming *registry.Manifest, config []byte) error {
	ref := a.ref.WithTag(tag)
	return a.client.Amend(ctx, ref, incoming.MediaType, func(held *registry.Manifest) ([]byte, error) {
		merged, mergedConfig, err := MergeLegacy(held, incoming)
		switch {
		case err != nil || merged == held:
			return nil, err
		case held != nil && held.Config.MediaType == "":
			return nil, report.Errorf(report.RuleSignature, report.Place{}, "%s holds something other than signatures", ref.URL()).
				Fix("delete that tag, then run the command again")
		case merged == incoming:
			mergedConfig = config
		}
		if mergedConfig != nil {
			if _, err := a.upload(ctx, types.OCIConfigJSON, mergedConfig); err != nil {
				return nil, err
			}
		}
		return merged.Raw, nil
	})
}
