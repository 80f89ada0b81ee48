package builder

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/openapi/kubernetesapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

var update = flag.Bool("update", false, "rewrite definitions.pb")

func TestGeneratedDefinitions(t *testing.T) {
	const version = kubernetesapi.DefaultOpenAPI
	asset := kubernetesapi.OpenAPIMustAsset[version](filepath.Join("kubernetesapi", strings.ReplaceAll(version, ".", "_"), "swagger.pb"))
	var document openapiv2.Document
	if err := proto.Unmarshal(asset, &document); err != nil {
		t.Fatal(err)
	}
	want := document.GetDefinitions()
	for _, definition := range want.GetAdditionalProperties() {
		definition.Value.Description = ""
		for _, property := range definition.GetValue().GetProperties().GetAdditionalProperties() {
			property.Value.Description = ""
		}
	}
	var got openapiv2.Definitions
	if err := proto.Unmarshal(builtinDefinitions, &got); err == nil && proto.Equal(&got, want) {
		return
	}
	if !*update {
		t.Fatal("definitions.pb is stale: run make generate")
	}
	encoded, err := proto.Marshal(want)
	if err == nil {
		err = os.WriteFile("definitions.pb", encoded, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// dropDescriptions is for kyaml's own schema. The copies of a definition share its properties.
func dropDescriptions(s *spec.Schema) {
	s.Description = ""
	for name, property := range s.Properties {
		property.Description = ""
		s.Properties[name] = property
	}
}

// kindFacts is all that kyaml tells kustomize about a kind.
type kindFacts struct {
	schema            *openapi.ResourceSchema
	namespaced, known bool
}

func schemaFacts() (spec.Definitions, map[kyaml.TypeMeta]kindFacts) {
	definitions, kinds := openapi.Schema().Definitions, map[kyaml.TypeMeta]kindFacts{}
	add := func(group, version, kind string) {
		meta := kyaml.TypeMeta{APIVersion: version, Kind: kind}
		if group != "" {
			meta.APIVersion = group + "/" + version
		}
		facts := kindFacts{schema: openapi.SchemaForResourceType(meta)}
		facts.namespaced, facts.known = openapi.IsNamespaceScoped(meta)
		kinds[meta] = facts
	}
	for _, definition := range definitions {
		var listed []struct{ Group, Version, Kind string }
		_ = definition.Extensions.GetObject("x-kubernetes-group-version-kind", &listed)
		for _, k := range listed {
			add(k.Group, k.Version, k.Kind)
		}
	}
	return definitions, kinds
}

func TestBuiltinSchemaIsThatOfKyaml(t *testing.T) {
	Alone(func() {
		defer openapi.ResetOpenAPI()
		openapi.ResetOpenAPI()
		wantDefinitions, wantKinds := schemaFacts()
		for name, definition := range wantDefinitions {
			dropDescriptions(&definition)
			wantDefinitions[name] = definition
		}
		for _, facts := range wantKinds {
			dropDescriptions(facts.schema.Schema)
		}

		openapi.ResetOpenAPI()
		if err := loadBuiltinSchema(); err != nil {
			t.Error(err)
		}
		definitions, kinds := schemaFacts()
		if !reflect.DeepEqual(definitions, wantDefinitions) || len(wantKinds) < 100 {
			t.Errorf("the %d definitions differ from kyaml's %d, of %d kinds", len(definitions), len(wantDefinitions), len(wantKinds))
		}
		for meta, want := range wantKinds {
			if !reflect.DeepEqual(kinds[meta], want) {
				t.Errorf("%v differs", meta)
			}
		}
	})
}

func BenchmarkSchema(b *testing.B) {
	for name, load := range map[string]func(){"kyaml": func() { openapi.Schema() }, "definitions": func() { _ = loadBuiltinSchema() }} {
		b.Run(name, func(b *testing.B) {
			Alone(func() {
				for b.Loop() {
					openapi.ResetOpenAPI()
					load()
				}
			})
		})
	}
}
