package builder

import (
	"reflect"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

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
