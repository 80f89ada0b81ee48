package apiserver

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	apiservice "k8s.io/kubernetes/pkg/api/service"
	"k8s.io/kubernetes/pkg/apis/core"
	podsecurity "k8s.io/pod-security-admission/api"
)

// This file does what the server's storage does around a strategy.

// beforeCreate prepares and validates a new object, in place.
func beforeCreate(strategy rest.RESTCreateStrategy, kind schema.GroupVersionKind, object runtime.Object) field.ErrorList {
	catcher := &createCatcher{RESTCreateStrategy: strategy}
	err := rest.BeforeCreate(catcher, stamp(kind, object, "create"), object)
	return caught(catcher.errs, err)
}

func beforeUpdate(strategy rest.RESTUpdateStrategy, kind schema.GroupVersionKind, object, old runtime.Object) field.ErrorList {
	catcher := &updateCatcher{RESTUpdateStrategy: strategy}
	stamp(kind, old, "update")
	err := rest.BeforeUpdate(catcher, stamp(kind, object, "update"), object, old)
	return caught(catcher.errs, err)
}

// The catchers keep a strategy's errors, which BeforeCreate and BeforeUpdate flatten into text.
type (
	createCatcher struct {
		rest.RESTCreateStrategy
		errs field.ErrorList
	}
	updateCatcher struct {
		rest.RESTUpdateStrategy
		errs field.ErrorList
	}
)

func (c *createCatcher) Validate(ctx context.Context, object runtime.Object) field.ErrorList {
	c.errs = c.RESTCreateStrategy.Validate(ctx, object)
	return c.errs
}

func (*createCatcher) WarningsOnCreate(context.Context, runtime.Object) []string { return nil }

func (c *updateCatcher) ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList {
	c.errs = c.RESTUpdateStrategy.ValidateUpdate(ctx, object, old)
	return c.errs
}

func (*updateCatcher) WarningsOnUpdate(context.Context, runtime.Object, runtime.Object) []string {
	return nil
}

// caught returns a strategy's errors, or else those of the rules that all metadata must meet.
func caught(errs field.ErrorList, err error) field.ErrorList {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if len(errs) > 0 || !ok || !apierrors.IsInvalid(err) {
		return errs
	}
	for _, cause := range status.ErrStatus.Details.Causes {
		e := &field.Error{Type: field.ErrorType(cause.Type), Field: cause.Field}
		e.Detail = strings.TrimPrefix(strings.TrimPrefix(cause.Message, e.Type.String()), ": ")
		if quoted, err := strconv.QuotedPrefix(e.Detail); err == nil {
			e.BadValue, _ = strconv.Unquote(quoted)
			e.Detail = strings.TrimPrefix(e.Detail[len(quoted):], ": ")
		}
		errs = append(errs, e)
	}
	return errs
}

// stamp sets the metadata that is the server's, always alike, and returns the context of a request for the object.
func stamp(kind schema.GroupVersionKind, object runtime.Object, verb string) context.Context {
	m := object.(metav1.Object)
	m.SetUID("00000000-0000-4000-8000-000000000000")
	m.SetCreationTimestamp(metav1.Unix(1, 0))
	if verb == "update" {
		m.SetResourceVersion("1")
	}
	if m.GetName() == "" {
		// Server-side apply generates no name.
		m.SetGenerateName("")
	}
	return request.WithRequestInfo(request.WithNamespace(context.Background(), cmp.Or(m.GetNamespace(), metav1.NamespaceDefault)), &request.RequestInfo{
		IsResourceRequest: true, Verb: verb, APIGroup: kind.Group, APIVersion: kind.Version, Namespace: m.GetNamespace(), Name: m.GetName(),
	})
}

// admit does the part of the default admission plugins that needs no cluster, and returns what they refuse.
func admit(object runtime.Object) (errs field.ErrorList) {
	switch object := object.(type) {
	case *core.Pod:
		object.Spec.ServiceAccountName = cmp.Or(object.Spec.ServiceAccountName, "default")
	case *core.Namespace:
		_, errs = podsecurity.PolicyToEvaluate(object.Labels, podsecurity.Policy{})
	}
	return errs
}

// allocate gives a new Service what validation expects it to have been given, and returns what the allocator refuses.
func allocate(object runtime.Object) (errs field.ErrorList) {
	service, ok := object.(*core.Service)
	if !ok {
		return nil
	}
	spec := &service.Spec
	if spec.ClusterIP != "" && len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if apiservice.NeedsHealthCheck(service) && spec.HealthCheckNodePort == 0 {
		spec.HealthCheckNodePort = 32767
	}
	// A headless Service with no selector is dual-stack unless it says otherwise.
	single := spec.IPFamilyPolicy == nil && (spec.ClusterIP != core.ClusterIPNone || len(spec.Selector) > 0) ||
		spec.IPFamilyPolicy != nil && *spec.IPFamilyPolicy == core.IPFamilyPolicySingleStack
	if single && spec.Type != core.ServiceTypeExternalName && (len(spec.ClusterIPs) == 2 || len(spec.IPFamilies) == 2) {
		errs = append(errs, field.Invalid(field.NewPath("spec", "ipFamilyPolicy"), "", "must be RequireDualStack or PreferDualStack for two IP families"))
	}
	return errs
}

// settle gives old what a running cluster would have added to it, and next what the server carries over.
// Where the cluster chose a value and next names one, they are taken to be the same.
func settle(old, next runtime.Object) {
	switch old := old.(type) {
	case *core.Service:
		settleService(old, next.(*core.Service))
	case *core.Pod:
		spec := &next.(*core.Pod).Spec
		spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, old.Spec.ServiceAccountName)
	case *core.PersistentVolumeClaim:
		old.Status.Phase, old.Status.Capacity = core.ClaimBound, old.Spec.Resources.Requests
	case *apiextensions.CustomResourceDefinition:
		apiextensions.SetCRDCondition(old, apiextensions.CustomResourceDefinitionCondition{Type: apiextensions.Established, Status: apiextensions.ConditionTrue})
	}
}

func settleService(old, next *core.Service) {
	was, now := &old.Spec, &next.Spec
	if was.Type != core.ServiceTypeExternalName && now.Type != core.ServiceTypeExternalName {
		if was.ClusterIP == "" && now.ClusterIP == core.ClusterIPNone {
			was.ClusterIP = "192.0.2.1"
		} else if was.ClusterIP == "" {
			was.ClusterIP = now.ClusterIP
		}
		now.ClusterIP = cmp.Or(now.ClusterIP, was.ClusterIP)
		if len(now.ClusterIPs) == 0 && now.ClusterIP == was.ClusterIP {
			now.ClusterIPs = was.ClusterIPs
		}
		if len(now.IPFamilies) == 0 {
			now.IPFamilies = was.IPFamilies
		}
		if now.IPFamilyPolicy != nil && *now.IPFamilyPolicy == core.IPFamilyPolicySingleStack {
			now.ClusterIPs, now.IPFamilies = now.ClusterIPs[:min(len(now.ClusterIPs), 1)], now.IPFamilies[:min(len(now.IPFamilies), 1)]
		}
	}
	if apiservice.NeedsHealthCheck(old) && apiservice.NeedsHealthCheck(next) {
		was.HealthCheckNodePort = cmp.Or(was.HealthCheckNodePort, now.HealthCheckNodePort)
		now.HealthCheckNodePort = cmp.Or(now.HealthCheckNodePort, was.HealthCheckNodePort)
	}
	allocate(old)
	allocate(next)
}
