package e2e_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A specField is what a schema says of one field. The maps that hold them are
// keyed by paths such as ".images[].name".
type specField struct {
	Type     string
	Required bool
	Enum     []string
}

// A field that the config lacks cannot be used, and one that only the config
// has is dropped or refused by the cluster.
func TestConfigKnowsTheKustomizationSpec(t *testing.T) {
	t.Parallel()
	var crd crdSchema
	out := env.Cluster.Kubectl(t, "get", "crd", "kustomizations.kustomize.toolkit.fluxcd.io",
		`--output=jsonpath={.spec.versions[?(@.name=="v1")].schema.openAPIV3Schema.properties.spec}`)
	if err := json.Unmarshal([]byte(out), &crd); err != nil {
		t.Fatal(err)
	}
	// fluxpack sets these two itself, and has defaults for the other required ones.
	delete(crd.Properties, "path")
	delete(crd.Properties, "sourceRef")
	decryption := crd.Properties["decryption"]
	crd.Required, decryption.Required = nil, nil
	crd.Properties["decryption"] = decryption
	want := map[string]specField{}
	crd.flatten(want, "", false)

	file, err := parser.ParseFile(token.NewFileSet(), "../internal/config/fluxschema.go", nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	structs := goSchema{}
	for node := range ast.Preorder(file) {
		if declared, ok := node.(*ast.TypeSpec); ok {
			structs[declared.Name.Name], _ = declared.Type.(*ast.StructType)
		}
	}
	got := map[string]specField{}
	structs.flatten(got, "", ast.NewIdent("kustomizationSchema"), "")
	equal(t, "fields", got, want)
}

type crdSchema struct {
	Type                        string
	Enum, Required              []string
	Properties                  map[string]crdSchema
	Items, AdditionalProperties *crdSchema
}

func (s crdSchema) flatten(fields map[string]specField, path string, required bool) {
	fields[path] = specField{Type: s.Type, Required: required, Enum: slices.Sorted(slices.Values(s.Enum))}
	for name, property := range s.Properties {
		property.flatten(fields, path+"."+name, slices.Contains(s.Required, name))
	}
	if s.Items != nil {
		s.Items.flatten(fields, path+"[]", false)
	}
	if s.AdditionalProperties != nil {
		s.AdditionalProperties.flatten(fields, path+".*", false)
	}
}

// goSchema holds the config's struct declarations by name.
type goSchema map[string]*ast.StructType

func (s goSchema) flatten(fields map[string]specField, path string, typ ast.Expr, tag reflect.StructTag) {
	field := specField{Type: "object", Required: tag.Get("required") == "true" && !strings.HasSuffix(path, "[]")}
	switch typ := typ.(type) {
	case *ast.StarExpr:
		s.flatten(fields, path, typ.X, tag)
		return
	case *ast.ArrayType:
		field.Type = "array"
		s.flatten(fields, path+"[]", typ.Elt, tag)
	case *ast.MapType:
		s.flatten(fields, path+".*", typ.Value, "")
	case *ast.Ident:
		declared := s[typ.Name]
		if declared == nil {
			field.Type = strings.Replace(typ.Name, "bool", "boolean", 1)
			field.Enum = slices.Sorted(strings.FieldsFuncSeq(tag.Get("enum"), func(r rune) bool { return r == ',' }))
			break
		}
		for _, member := range declared.Fields.List {
			if member.Tag != nil {
				tag := reflect.StructTag(strings.Trim(member.Tag.Value, "`"))
				s.flatten(fields, path+"."+tag.Get("key"), member.Type, tag)
			}
		}
	}
	fields[path] = field
}
