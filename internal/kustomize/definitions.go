package kustomize

import (
	"path/filepath"
	"strings"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/openapi/kubernetesapi"
)

// loadBuiltinSchema does what kyaml's first use of its schema would, in half
// the time: it reads the definitions and passes over the API's paths. kyaml
// learns only from those which kinds are namespaced, and has a table of that too.
func loadBuiltinSchema() error {
	openapi.SuppressBuiltInSchemaUse()
	if _, loaded := openapi.Schema().Definitions["io.k8s.api.core.v1.Pod"]; loaded {
		return nil
	}
	const version = kubernetesapi.DefaultOpenAPI
	asset := kubernetesapi.OpenAPIMustAsset[version](filepath.Join("kubernetesapi", strings.ReplaceAll(version, ".", "_"), "swagger.pb"))

	var document openapiv2.Document
	wanted := document.ProtoReflect().Descriptor().Fields().ByName("definitions").Number()
	for len(asset) > 0 {
		field, _, size := protowire.ConsumeField(asset)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if field == wanted {
			if err := proto.Unmarshal(asset[:size], &document); err != nil {
				return err
			}
		}
		asset = asset[size:]
	}
	var swagger spec.Swagger
	if _, err := swagger.FromGnostic(&document); err != nil {
		return err
	}
	openapi.AddDefinitions(swagger.Definitions)
	return nil
}
