package apiserver

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// Definition is a CustomResourceDefinition. It is safe for concurrent use.
type Definition struct {
	node *yaml.Node
	// digest lets equal definitions share their verdicts, and specDigest their compiled versions.
	digest, specDigest func() digest
	// flaw is the first fault of the definition itself, or nil.
	flaw func() *Fault
}

// NewDefinition returns the definition in crd, which it only reads. A version is compiled when it is first used.
// A definition that is invalid refuses no object: it leaves it Unjudged.
func NewDefinition(crd *yaml.Node) *Definition {
	d := &Definition{node: crd}
	d.digest = sync.OnceValue(func() digest { return digestOf(crd) })
	d.specDigest = sync.OnceValue(func() digest { return digestOf(yamldoc.Field(crd, "spec")) })
	d.flaw = sync.OnceValue(func() *Fault {
		faults := Server{}.Create(Object{Node: yamldoc.With(crd, yamldoc.Keys("metadata", "managedFields"), &yaml.Node{Kind: yaml.SequenceNode})})
		// A cluster that is newer than we know may have written fields that we lack, and they do no harm here.
		for _, f := range faults {
			if f.Cause == Invalid && !f.DependsOnVersion && !strings.HasPrefix(f.Problem, notAField) {
				return &f
			}
		}
		return nil
	})
	return d
}

// excuse says why the definition judges no object.
func (d *Definition) excuse() Fault {
	f := Fault{Cause: Unjudged, Problem: "was not validated, because its CustomResourceDefinition is invalid", Remedy: "correct the definition"}
	if flaw := d.flaw(); flaw != nil {
		f.Problem += ": " + flaw.Path.String() + " " + flaw.Problem
	}
	return f
}

// Group returns the API group of the kind that is defined.
func (d *Definition) Group() string { return yamldoc.Scalar(d.node, "spec", "group") }

// Kind returns the name of the kind that is defined.
func (d *Definition) Kind() string { return yamldoc.Scalar(d.node, "spec", "names", "kind") }

func (d *Definition) object() fields { return fields{"spec": valueOf(yamldoc.Field(d.node, "spec"))} }

func (d *Definition) namespaced() bool { return yamldoc.Scalar(d.node, "spec", "scope") != "Cluster" }

// Served is Server.Served for the kind that is defined.
func (d *Definition) Served() []string {
	var served []string
	for _, apiVersion := range d.apiVersions() {
		served = append(served, apiVersion, apiVersion+"/"+d.Kind())
	}
	return served
}

func (d *Definition) apiVersions() []string {
	var served []string
	for _, v := range yamldoc.Items(d.node, "spec", "versions") {
		if valueOf(yamldoc.Field(v, "served")) != false {
			served = append(served, d.Group()+"/"+yamldoc.Scalar(v, "name"))
		}
	}
	return served
}

func (d *Definition) lookup(version string) Kind {
	served := d.apiVersions()
	k := Kind{Known: true, Namespaced: d.namespaced(), Served: slices.Contains(served, d.Group()+"/"+version)}
	switch {
	case k.Served:
		return k
	case d.flaw() != nil:
		return Kind{}
	case len(served) == 0:
		k.Remedy = "serve a version in the CustomResourceDefinition"
	default:
		k.Remedy = "use apiVersion " + strings.Join(served, " or ")
	}
	k.Problem = "is not a version that its CustomResourceDefinition serves"
	return k
}

type definedVersion struct {
	spec    digest
	version string
}

var compiledVersions memo.Map[definedVersion, *compiled]

// compiled is one version of a definition, ready to validate.
type compiled struct {
	kind     schema.GroupVersionKind
	schema   *structuralschema.Structural
	strategy rest.RESTCreateUpdateStrategy
}

// resource returns nil for a version that cannot be compiled.
func (d *Definition) resource(version string) resource {
	c, err := compiledVersions.Get(definedVersion{d.specDigest(), version}, func() (c *compiled, err error) {
		defer survive(func() { err = errors.ErrUnsupported })
		gatesOf(Newest).during(func() { c, err = d.compile(version) })
		return c, err
	})
	if err != nil {
		return nil
	}
	return custom{c, d}
}

func (d *Definition) compile(version string) (*compiled, error) {
	var crd extensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(d.object(), &crd); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(crd.Spec.Versions, func(v extensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
	if i < 0 || crd.Spec.Versions[i].Schema == nil || crd.Spec.Versions[i].Schema.OpenAPIV3Schema == nil {
		return nil, errors.New("the version has no schema")
	}
	var v apiextensions.CustomResourceDefinitionVersion
	if err := extensionsv1.Convert_v1_CustomResourceDefinitionVersion_To_apiextensions_CustomResourceDefinitionVersion(&crd.Spec.Versions[i], &v, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(v.Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, err
	}
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(v.Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, err
	}
	kind := schema.GroupVersionKind{Group: d.Group(), Version: version, Kind: d.Kind()}
	sub := cmp.Or(v.Subresources, &apiextensions.CustomResourceSubresources{})
	strategy := customresource.NewStrategy(unstructuredscheme.NewUnstructuredObjectTyper(), d.namespaced(), kind, validator, nil, structural, sub.Status, sub.Scale, nil)
	return &compiled{kind, structural, strategy}, nil
}

// custom is a kind that a Definition defines.
type custom struct {
	*compiled
	definition *Definition
}

func (c custom) traits() traits {
	return traits{kind: c.kind, shape: schemaShape{schema: c.schema, root: true}, namespaced: c.strategy.NamespaceScoped(), custom: c.schema}
}

func (c custom) defaulted(object fields) *unstructured.Unstructured {
	object = clone(object)
	defaulting.Default(object, c.schema)
	return &unstructured.Unstructured{Object: object}
}

func (c custom) create(g gates, object fields) (errs field.ErrorList) {
	g.during(func() { errs = beforeCreate(c.strategy, c.kind, c.defaulted(object)) })
	return errs
}

func (c custom) update(g gates, held, next fields) (errs field.ErrorList) {
	g.during(func() { errs = beforeUpdate(c.strategy, c.kind, c.defaulted(next), c.defaulted(held)) })
	return errs
}
