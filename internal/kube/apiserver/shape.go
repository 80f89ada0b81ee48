package apiserver

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// A shape is what a Go type or a custom resource's schema expects of a value. Nil takes anything.
type shape interface {
	form() form
	// child returns the shape of an entry or an item, and whether there may be one.
	child(step yamldoc.Step) (shape, bool)
	// names returns the fields that are declared.
	names() []string
}

// form is a type of value, as a message names it.
type form string

const (
	anyForm      form = "valid"
	mapForm      form = "a map"
	listForm     form = "a list"
	stringForm   form = "a string"
	bytesForm    form = "base64"
	booleanForm  form = "true or false"
	integerForm  form = "a whole number"
	numberForm   form = "a number"
	quantityForm form = "a quantity, such as 500m or 128Mi"
	portForm     form = "a whole number or a string"
	timeForm     form = "a time, such as 2030-01-31T12:00:00Z"
)

var schemaForms = map[string]form{
	"object": mapForm, "array": listForm, "string": stringForm, "boolean": booleanForm, "integer": integerForm, "number": numberForm,
}

func formOf(v any) form {
	switch v.(type) {
	case fields:
		return mapForm
	case []any:
		return listForm
	case string:
		return stringForm
	case bool:
		return "a boolean"
	case nil:
		return "empty"
	}
	return numberForm
}

// goShape is the shape of a Go type that is no pointer.
type goShape struct {
	t reflect.Type
	// known is its form, which is slow to tell.
	known form
}

func shapeOf(t reflect.Type) goShape {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return goShape{t, formOfType(t)}
}

func (s goShape) form() form { return s.known }

func formOfType(t reflect.Type) form {
	switch t {
	case reflect.TypeFor[apiresource.Quantity]():
		return quantityForm
	case reflect.TypeFor[intstr.IntOrString]():
		return portForm
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime]():
		return timeForm
	case reflect.TypeFor[[]byte]():
		return bytesForm
	}
	switch t.Kind() {
	case reflect.Struct:
		if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
			return anyForm
		}
		return mapForm
	case reflect.Map:
		return mapForm
	case reflect.Slice:
		return listForm
	case reflect.String:
		return stringForm
	case reflect.Bool:
		return booleanForm
	case reflect.Int, reflect.Int32, reflect.Int64:
		return integerForm
	case reflect.Float64:
		return numberForm
	default:
		return anyForm
	}
}

func (s goShape) child(step yamldoc.Step) (shape, bool) {
	switch form := s.form(); {
	case form == anyForm:
		return nil, true
	case form != mapForm && form != listForm, step.IsItem != (form == listForm):
		return nil, false
	case s.t.Kind() != reflect.Struct:
		return shapeOf(s.t.Elem()), true
	}
	child, found := s.fields()[step.Key]
	return child, found
}

func (s goShape) names() []string { return slices.Sorted(maps.Keys(s.fields())) }

var structFields memo.Map[reflect.Type, map[string]shape]

func (s goShape) fields() map[string]shape {
	if s.t.Kind() != reflect.Struct {
		return nil
	}
	all, _ := structFields.Get(s.t, func() (map[string]shape, error) {
		all := map[string]shape{}
		for f := range s.t.Fields() {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
				all[name] = shapeOf(f.Type)
			} else if f.Anonymous {
				maps.Copy(all, shapeOf(f.Type).fields())
			}
		}
		return all, nil
	})
	return all
}

// takes asks Kubernetes' converter whether it reads v into the type.
func (s goShape) takes(v any) (ok bool) {
	if _, isWhole := v.(int64); isWhole && s.form() == integerForm {
		return true
	}
	defer survive(func() { ok = false })
	holder := reflect.StructOf([]reflect.StructField{{Name: "V", Type: s.t, Tag: `json:"v"`}})
	return runtime.DefaultUnstructuredConverter.FromUnstructured(fields{"v": v}, reflect.New(holder).Interface()) == nil
}

// schemaShape is the shape of a part of a custom resource.
type schemaShape struct {
	schema *structuralschema.Structural
	// root says that the value is a whole object, which has an apiVersion, a kind and metadata.
	root bool
	// lenient says that a map above preserves unknown fields, which server-side apply takes to hold for all below.
	lenient bool
}

func (s schemaShape) form() form {
	if s.schema.XIntOrString {
		return portForm
	}
	return cmp.Or(schemaForms[s.schema.Type], anyForm)
}

func (s schemaShape) child(step yamldoc.Step) (shape, bool) {
	below := func(child *structuralschema.Structural) (shape, bool) {
		if child == nil {
			return nil, true
		}
		return schemaShape{child, child.XEmbeddedResource, s.lenient || s.schema.XPreserveUnknownFields}, true
	}
	if step.IsItem {
		return below(s.schema.Items)
	}
	if s.root {
		if child, found := shapeOf(reflect.TypeFor[metav1.PartialObjectMetadata]()).child(step); found {
			return child, true
		}
	}
	if child, found := s.schema.Properties[step.Key]; found {
		return below(&child)
	}
	if more := s.schema.AdditionalProperties; more != nil {
		return below(more.Structural)
	}
	return nil, s.schema.XPreserveUnknownFields
}

func (s schemaShape) names() []string { return slices.Sorted(maps.Keys(s.schema.Properties)) }

// prunes reports whether an undeclared field passes server-side apply, to be dropped when the object is stored.
func (s schemaShape) prunes() bool { return s.lenient || len(s.schema.Properties) == 0 && !s.root }
