package sign

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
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
