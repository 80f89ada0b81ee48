package apiserver

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/applyconfigurations"

	"github.com/fluxpack/fluxpack/internal/memo"
)

// applyTypes has the schemas by which server-side apply reads the kinds of client-go. They are slow to load.
var applyTypes = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme()) })

// builtIn is a kind of Kubernetes' own.
type builtIn struct{ kind schema.GroupVersionKind }

func (b builtIn) traits() traits {
	return traits{kind: b.kind, shape: shapeOf(scheme().AllKnownTypes()[b.kind]), namespaced: namespaced(b.kind.Kind)}
}

func (b builtIn) hub() schema.GroupVersion {
	return schema.GroupVersion{Group: b.kind.Group, Version: runtime.APIVersionInternal}
}

// typed returns the object in its Go type, as Flux normalises it.
func (b builtIn) typed(object fields) (runtime.Object, error) {
	out, err := scheme().New(b.kind)
	if err != nil {
		return nil, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, out); err != nil {
		return nil, err
	}
	if secret, ok := out.(*corev1.Secret); ok && len(secret.StringData) > 0 {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for key, text := range secret.StringData {
			secret.Data[key] = []byte(text)
		}
		secret.StringData = nil
	}
	return out, nil
}

// sent returns the object as Flux sends it. Flux also fills in the protocol of ports, as the server's schema does.
func (b builtIn) sent(object fields) (*unstructured.Unstructured, error) {
	out, err := b.typed(object)
	if err != nil {
		return nil, err
	}
	object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(out)
	delete(object, "status")
	return &unstructured.Unstructured{Object: object}, err
}

// internal returns the object with its defaults, in the type that the server's rules read.
func (b builtIn) internal(object fields) (runtime.Object, error) {
	if inClientGo(b.kind) && hasEmpty(object) {
		// Flux leaves out most empty lists and maps, so that defaults take their place.
		sent, err := b.sent(object)
		if err != nil {
			return nil, err
		}
		object = sent.Object
	}
	out, err := b.typed(object)
	if err != nil {
		return nil, err
	}
	scheme().Default(out)
	return scheme().ConvertToVersion(out, b.hub())
}

// hasEmpty reports whether v has a list or a map with nothing in it, or a field with an empty text.
func hasEmpty(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0 || slices.ContainsFunc(v, hasEmpty)
	case fields:
		for _, child := range v {
			if child == "" || hasEmpty(child) {
				return true
			}
		}
		return len(v) == 0
	}
	return false
}

type crdVerdict struct {
	digest digest
	gates  gates
}

// crdVerdicts spares validating a CRD again, which compiles all of its CEL.
var crdVerdicts memo.Map[crdVerdict, field.ErrorList]

func (b builtIn) create(g gates, object fields) field.ErrorList {
	strategy := strategies()[b.kind.Kind]
	if strategy == nil {
		return nil
	}
	validate := func() (errs field.ErrorList, _ error) {
		defer survive(func() { errs = field.ErrorList{field.InternalError(nil, errors.ErrUnsupported)} })
		g.during(func() {
			out, err := b.internal(object)
			if err != nil {
				errs = field.ErrorList{field.InternalError(nil, err)}
				return
			}
			errs = slices.Concat(admit(out), allocate(out), beforeCreate(strategy, b.kind, out))
		})
		return errs, nil
	}
	if b.kind.Kind == crdKind {
		if text, err := json.Marshal(object); err == nil {
			errs, _ := crdVerdicts.Get(crdVerdict{sha256.Sum256(text), g}, validate)
			return errs
		}
	}
	errs, _ := validate()
	return errs
}

func (b builtIn) update(g gates, held, next fields) (errs field.ErrorList) {
	strategy := strategies()[b.kind.Kind]
	if strategy == nil {
		return nil
	}
	g.during(func() {
		old, err := b.apply(nil, held)
		if err != nil {
			return
		}
		admit(old)
		beforeCreate(strategy, b.kind, old)
		out, err := b.apply(old.DeepCopyObject(), next)
		if err != nil {
			return
		}
		settle(old, out)
		errs = beforeUpdate(strategy, b.kind, out, old)
	})
	return errs
}

// apply returns what server-side apply makes of live, which may be nil: what the manager no longer sends goes,
// and what the server has added stays.
func (b builtIn) apply(live runtime.Object, object fields) (runtime.Object, error) {
	if !inClientGo(b.kind) {
		return b.internal(object)
	}
	sent, err := b.sent(object)
	if err != nil {
		return nil, err
	}
	manager, err := managedfields.NewDefaultFieldManager(applyTypes(), runtime.UnsafeObjectConvertor(scheme()), scheme(), scheme(), b.kind, b.hub(), "", nil)
	if err != nil {
		return nil, err
	}
	if live == nil {
		if live, err = scheme().New(b.kind); err != nil {
			return nil, err
		}
	}
	return manager.Apply(live, sent, "kustomize-controller", true)
}
