package config

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// SchemaFile is where, from a config's directory, editors find the JSON Schema.
// Nothing in .fluxpack ships in an artifact.
const SchemaFile = ".fluxpack/schema.json"

// SchemaComment opens a written config, and points editors at SchemaFile.
const SchemaComment = "# yaml-language-server: $schema=" + SchemaFile + "\n" +
	"# For completion in editors, \"fluxpack schema --write\" writes that file.\n"

// DefaultURLPrefix starts the address of each artifact in a written config, unless a flag gives another.
const DefaultURLPrefix = "oci://${REGISTRY:-registry.example.com}"

// jsonSchema is the part of JSON Schema, draft 7, that the config needs.
type jsonSchema struct {
	Dialect     string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	Type        jsonTypes              `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	MinLength   int                    `json:"minLength,omitempty"`
	Minimum     *int                   `json:"minimum,omitempty"`
	Maximum     int                    `json:"maximum,omitempty"`
	AllOf       []*jsonSchema          `json:"allOf,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	// Additional is false or a *jsonSchema.
	Additional  any                    `json:"additionalProperties,omitempty"`
	Definitions map[string]*jsonSchema `json:"definitions,omitempty"`
}

type jsonTypes []string

// MarshalJSON writes a lone type without a list.
func (t jsonTypes) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// Schema returns the JSON Schema of fluxpack.yaml. It knows keys and types;
// contradictions between values are for Load to find.
func Schema() ([]byte, error) {
	defs := definitions{}
	root := defs.object(reflect.TypeFor[Config]())
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", DefaultFile, defs
	root.Properties["version"].Minimum, root.Properties["version"].Maximum = new(1), NewestVersion
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

// definitions holds the schema of each struct, by name.
type definitions map[string]*jsonSchema

// value mirrors decoder.value and each selfDecoder.
func (defs definitions) value(t reflect.Type, f field) *jsonSchema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch reflect.Zero(t).Interface().(type) {
	case Template:
		return defs.ref(reflect.TypeFor[Artifact]())
	case SourceSpec:
		return defs.spec("ociRepository", ociRepositoryKind)
	case KustomizationSpec:
		return defs.spec("kustomization", kustomizationKind)
	case Each, Path, Given:
		return anyOf(textSchema(f), defs.ref(t))
	case Split, Check:
		return anyOf(&jsonSchema{Type: jsonTypes{"boolean"}}, defs.ref(t))
	case Globs:
		return anyOf(textSchema(f), &jsonSchema{Type: jsonTypes{"array"}, Items: textSchema(f)})
	case MaxDelete:
		return anyOf(
			&jsonSchema{Type: jsonTypes{"integer"}, Minimum: new(0)},
			&jsonSchema{Type: jsonTypes{"number"}, Minimum: new(0), Maximum: 1},
			matching(`^[0-9]*\.?[0-9]+( *%)?$`))
	case KubernetesVersion:
		return anyOf(&jsonSchema{Type: jsonTypes{"number"}, Minimum: new(1), Maximum: 2}, matching(kubernetesRE.String()),
			matching(`\$\{|\{\w+\}`))
	case ObjectGlob:
		return matching("^[^/]+(/[^/]+){1,2}$")
	case flux.Ref:
		return matching("^(" + strings.Join(fluxSourceKinds, "|") + ")(/[^/]+){1,2}$")
	case Skip:
		return ruleGlobSchema(SkippableRules)
	case Raise:
		return ruleGlobSchema(RaisableRules)
	case Lower:
		return ruleGlobSchema(LowerableRules)
	}
	switch t.Kind() {
	case reflect.String:
		return textSchema(f)
	case reflect.Bool:
		return &jsonSchema{Type: jsonTypes{"boolean"}}
	case reflect.Int:
		return &jsonSchema{Type: jsonTypes{"integer"}}
	case reflect.Slice:
		return &jsonSchema{Type: jsonTypes{"array", "null"}, Items: defs.value(t.Elem(), f)}
	case reflect.Map:
		return &jsonSchema{Type: jsonTypes{"object", "null"}, Additional: defs.value(t.Elem(), f)}
	default:
		return defs.ref(t)
	}
}

// ruleGlobSchema describes RULE or RULE:GLOB. A pattern alone would do, but the enum lets editors offer the names.
func ruleGlobSchema(rules []string) *jsonSchema {
	return anyOf(&jsonSchema{Enum: rules}, matching("^("+strings.Join(rules, "|")+"):.+$"))
}

func (defs definitions) ref(t reflect.Type) *jsonSchema {
	name := t.Name()
	if defs[name] == nil {
		defs[name] = defs.object(t)
	}
	return &jsonSchema{Ref: "#/definitions/" + name}
}

func (defs definitions) spec(name string, kind specKind) *jsonSchema {
	defs[name] = specSchema(kind.root(field{}))
	return &jsonSchema{Ref: "#/definitions/" + name}
}

// specSchema mirrors decoder.specValue.
func specSchema(f specField) *jsonSchema {
	switch {
	case f.Items != nil:
		return &jsonSchema{Type: jsonTypes{"array", "null"}, Items: specSchema(f.item())}
	case f.Values != nil:
		return &jsonSchema{Type: jsonTypes{"object", "null"}, Additional: specSchema(f.value(""))}
	case f.Type == "object":
		s := &jsonSchema{Type: jsonTypes{"object"}, Required: f.required(), Properties: map[string]*jsonSchema{}, Additional: false}
		for key := range f.Properties {
			s.Properties[key] = specSchema(f.property(key))
		}
		return s
	case f.Type == "boolean":
		return &jsonSchema{Type: jsonTypes{"boolean"}}
	case f.Pattern != "":
		return matching(f.Pattern)
	}
	return textSchema(f.field)
}

// demandedKeys are required without the tag, because Load has a remedy of its own for each.
var demandedKeys = map[string][]string{
	"Config":   {"version", "artifacts"},
	"Artifact": {"name", "include"},
	"Each":     {"match"},
	"Path":     {"path"},
}

func (defs definitions) object(t reflect.Type) *jsonSchema {
	s := &jsonSchema{Type: jsonTypes{"object"}, Properties: map[string]*jsonSchema{}, Additional: false}
	s.Required = append(s.Required, demandedKeys[t.Name()]...)
	for target := range t.Fields() {
		f := fieldOf(target)
		if f.key == "" {
			continue
		}
		property, description := defs.value(target.Type, f), descriptions[t.Name()][f.key]
		if property.Ref != "" && description != "" {
			// Draft 7 ignores whatever stands beside a $ref.
			property = &jsonSchema{AllOf: []*jsonSchema{property}}
		}
		property.Description = description
		s.Properties[f.key] = property
		if target.Tag.Get("required") != "" {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

// textSchema allows any scalar in free text, which is read as it was typed.
func textSchema(f field) *jsonSchema {
	if len(f.enum) > 0 {
		return &jsonSchema{Enum: f.enum}
	}
	s := &jsonSchema{Type: jsonTypes{"string", "number", "boolean"}}
	if !f.mayBeEmpty {
		s.MinLength = 1
	}
	return s
}

func matching(pattern string) *jsonSchema {
	return &jsonSchema{Type: jsonTypes{"string"}, Pattern: pattern}
}

func anyOf(forms ...*jsonSchema) *jsonSchema { return &jsonSchema{AnyOf: forms} }
