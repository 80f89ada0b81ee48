package builder

import (
	"cmp"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/openapi/kubernetesapi"
)

// loadBuiltinSchema does what kyaml's first use of its schema would, but
// sooner: it converts the definitions on all cores, and passes over the API's paths.
// kyaml learns only from those which kinds are namespaced, and has a table of that too.
func loadBuiltinSchema() error {
	openapi.SuppressBuiltInSchemaUse()
	if _, loaded := openapi.Schema().Definitions["io.k8s.api.core.v1.Pod"]; loaded {
		return nil
	}
	const version = kubernetesapi.DefaultOpenAPI
	asset := kubernetesapi.OpenAPIMustAsset[version](filepath.Join("kubernetesapi", strings.ReplaceAll(version, ".", "_"), "swagger.pb"))

	definitions, err := fields(asset, &openapiv2.Document{}, "definitions")
	if err != nil {
		return err
	}
	named, err := fields(slices.Concat(definitions...), &openapiv2.Definitions{}, "additional_properties")
	if err != nil || len(named) == 0 {
		return cmp.Or(err, errors.New("the schema has no definitions"))
	}
	converted := make([]spec.Definitions, len(named))
	var cores errgroup.Group
	for first, n := 0, runtime.GOMAXPROCS(0); first < n; first++ {
		cores.Go(func() (err error) {
			for i := first; i < len(named) && err == nil; i += n {
				converted[i], err = convertDefinition(named[i])
			}
			return err
		})
	}
	if err := cores.Wait(); err != nil {
		return err
	}
	for _, definition := range converted {
		openapi.AddDefinitions(definition)
	}
	return nil
}

// fields returns each value of one field of an encoded message of this kind, still encoded.
func fields(message []byte, kind proto.Message, name protoreflect.Name) ([][]byte, error) {
	wanted := kind.ProtoReflect().Descriptor().Fields().ByName(name).Number()
	var values [][]byte
	for len(message) > 0 {
		field, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if field == wanted {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(field):size])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values, nil
}

func convertDefinition(encoded []byte) (spec.Definitions, error) {
	var named openapiv2.NamedSchema
	if err := proto.Unmarshal(encoded, &named); err != nil {
		return nil, err
	}
	var schema spec.Schema
	_, err := schema.FromGnostic(named.GetValue())
	return spec.Definitions{named.GetName(): schema}, err
}
