package crds

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// Schema is the shape of a field: a CRD's schema without its CEL rules. It is shared, and must not be changed.
type Schema struct {
	Type      string    `yaml:"type"`
	Enum      []string  `yaml:"enum"`
	Pattern   string    `yaml:"pattern"`
	MaxLength int       `yaml:"maxLength"`
	Default   yaml.Node `yaml:"default"`
	Required  []string  `yaml:"required"`

	// An object has Properties or, if its keys are free, Values.
	Properties map[string]*Schema `yaml:"properties"`
	Values     *Schema            `yaml:"additionalProperties"`
	Items      *Schema            `yaml:"items"`
}

var specs memo.Map[*yaml.Node, *Schema]

// Spec returns the schema of spec in the stable API version of the CRD that Of gives, or nil if there is no such CRD.
func Spec(minor int, group, kind string) *Schema {
	crd, _ := Of(minor, group, kind)
	for _, version := range yamldoc.Items(crd, "spec", "versions") {
		if yamldoc.Scalar(version, "storage") != "true" {
			continue
		}
		spec, err := specs.Get(crd, func() (*Schema, error) {
			s := new(Schema)
			return s, yamldoc.Field(version, "schema", "openAPIV3Schema", "properties", "spec").Decode(s)
		})
		if err != nil {
			panic(fmt.Sprintf("the embedded CRD of %s: %v", kind, err))
		}
		return spec
	}
	return nil
}

// Has reports whether a path leads to a field that the schema allows.
func (s *Schema) Has(field yamldoc.Path) bool {
	for _, step := range field {
		switch {
		case s == nil:
		case step.IsItem:
			s = s.Items
		case s.Values != nil:
			s = s.Values
		default:
			s = s.Properties[step.Key]
		}
	}
	return s != nil
}
