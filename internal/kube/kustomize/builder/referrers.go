package builder

import (
	"slices"

	"sigs.k8s.io/kustomize/api/filters/fieldspec"
	"sigs.k8s.io/kustomize/api/filters/nameref"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// nameFields has, by kind, at least the fields in which kustomize looks for the name of another object.
// It fails on one of the wrong shape. The differential test holds this table against kustomize's own.
var nameFields = map[string][]string{
	"Pod":                              podNameFields("spec/"),
	"PodTemplate":                      podNameFields("template/spec/"),
	"CronJob":                          podNameFields("spec/jobTemplate/spec/template/spec/"),
	"DaemonSet":                        podNameFields(podTemplate),
	"Deployment":                       podNameFields(podTemplate),
	"Job":                              podNameFields(podTemplate),
	"ReplicaSet":                       podNameFields(podTemplate),
	"ReplicationController":            podNameFields(podTemplate),
	"StatefulSet":                      append(podNameFields(podTemplate), "spec/serviceName", "spec/volumeClaimTemplates/spec/storageClassName"),
	"Service":                          {podTemplate + "containers/env/valueFrom/secretKeyRef/name"}, // Knative's
	"APIService":                       {"spec/service/name"},
	"ClusterRole":                      {"rules/resourceNames"},
	"ClusterRoleBinding":               {"roleRef/name"},
	"HorizontalPodAutoscaler":          {"spec/scaleTargetRef/name"},
	"Node":                             {"spec/configSource/configMap"},
	"PersistentVolume":                 {"spec/azureFile/secretName", "spec/storageClassName"},
	"PersistentVolumeClaim":            {"spec/volumeName", "spec/storageClassName"},
	"Role":                             {"rules/resourceNames"},
	"RoleBinding":                      {"roleRef/name"},
	"ServiceAccount":                   {"imagePullSecrets/name"},
	"ValidatingAdmissionPolicyBinding": {"spec/policyName"},
	"StorageClass":                     {"parameters/secretName", "parameters/adminSecretName", "parameters/userSecretName", "parameters/secretRef"},
	"Ingress": {
		"spec/ingressClassName", "spec/tls/secretName", "spec/backend/serviceName", "spec/defaultBackend/service/name",
		"spec/rules/http/paths/backend/serviceName", "spec/rules/http/paths/backend/service/name",
		`metadata/annotations/ingress.kubernetes.io\/auth-secret`,
		`metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret`,
		`metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret`,
		`metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap`,
	},
}

const podTemplate = "spec/template/spec/"

func podNameFields(podSpec string) []string {
	fields := []string{"serviceAccountName", "priorityClassName", "imagePullSecrets/name"}
	for _, source := range []string{
		"configMap/name", "secret/secretName", "persistentVolumeClaim/claimName",
		"projected/sources/configMap/name", "projected/sources/secret/name",
	} {
		fields = append(fields, "volumes/"+source)
	}
	for _, ref := range []string{
		"env/valueFrom/configMapKeyRef", "env/valueFrom/secretKeyRef", "envFrom/configMapRef", "envFrom/secretRef",
	} {
		fields = append(fields, "containers/"+ref+"/name", "initContainers/"+ref+"/name")
	}
	for i := range fields {
		fields[i] = podSpec + fields[i]
	}
	return fields
}

// qualifiedReference is a field that has the namespace of another object beside its name.
type qualifiedReference struct{ group, path, toKind string }

var qualifiedReferences = map[string]qualifiedReference{
	"RoleBinding":                    {"rbac.authorization.k8s.io", "subjects", "ServiceAccount"},
	"ClusterRoleBinding":             {"rbac.authorization.k8s.io", "subjects", "ServiceAccount"},
	"MutatingWebhookConfiguration":   {"admissionregistration.k8s.io", "webhooks/clientConfig/service", "Service"},
	"ValidatingWebhookConfiguration": {"admissionregistration.k8s.io", "webhooks/clientConfig/service", "Service"},
}

// fixReferences makes references follow the objects that moved to another namespace. It gives up if one was renamed.
func fixReferences(objects []*resource.Resource) error {
	candidates := resmap.New()
	if slices.ContainsFunc(objects, func(r *resource.Resource) bool { return len(r.PrevIds()) > 0 }) {
		candidates = setOf(objects...)
	}
	for _, r := range objects {
		id := r.CurId()
		if !keepsItsName(r, id) {
			return errUnusual
		}
		for _, path := range nameFields[id.Kind] {
			if err := r.PipeE(fieldspec.Filter{FieldSpec: types.FieldSpec{Path: path}, SetValue: wantNames}); err != nil {
				return err
			}
		}
		ref, refers := qualifiedReferences[id.Kind]
		if !refers {
			continue
		}
		if id.Group != ref.group {
			return errUnusual
		}
		visible, err := candidates.SubsetThatCouldBeReferencedByResource(r)
		if err != nil {
			return err
		}
		err = r.ApplyFilter(nameref.Filter{
			Referrer: r, NameFieldToUpdate: types.FieldSpec{Path: ref.path},
			ReferralTarget: resid.Gvk{Version: "v1", Kind: ref.toKind}, ReferralCandidates: visible,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// keepsItsName reports whether r has one kind and name throughout the build, however kustomize reads them.
// Nothing refers to a Namespace by name, so one may be renamed.
func keepsItsName(r *resource.Resource, id resid.ResId) bool {
	meta, err := r.GetMeta()
	if err != nil || meta.APIVersion != id.ApiVersion() || meta.Kind != id.Kind || meta.Name != id.Name || meta.Namespace != id.Namespace {
		return false
	}
	return !r.NeedHashSuffix() && !slices.ContainsFunc(r.PrevIds(), func(was resid.ResId) bool {
		return was.Kind != id.Kind || was.Name != id.Name && id.Kind != "Namespace"
	})
}

// wantNames accepts a name, or a list of names.
func wantNames(field *kyaml.RNode) error {
	n := field.YNode()
	isNoName := func(n *kyaml.Node) bool { return n.Kind != kyaml.ScalarNode }
	if isNoName(n) && (n.Kind != kyaml.SequenceNode || slices.ContainsFunc(n.Content, isNoName)) {
		return errUnusual
	}
	return nil
}
