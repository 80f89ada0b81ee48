package apiserver

import (
	"context"
	"sync"
	_ "time/tzdata" // A CronJob's time zone is valid even where the host has no zones.

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	extensionsinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	aggregatorinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kube-aggregator/pkg/registry/apiservice"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/mutatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/resolver"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicy"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingadmissionpolicybinding"
	"k8s.io/kubernetes/pkg/registry/admissionregistration/validatingwebhookconfiguration"
	"k8s.io/kubernetes/pkg/registry/apps/controllerrevision"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/replicaset"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/batch/job"
	"k8s.io/kubernetes/pkg/registry/certificates/certificates"
	"k8s.io/kubernetes/pkg/registry/certificates/clustertrustbundle"
	"k8s.io/kubernetes/pkg/registry/coordination/lease"
	"k8s.io/kubernetes/pkg/registry/coordination/leasecandidate"
	"k8s.io/kubernetes/pkg/registry/core/configmap"
	"k8s.io/kubernetes/pkg/registry/core/endpoint"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/namespace"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolume"
	"k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim"
	"k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/registry/core/podtemplate"
	"k8s.io/kubernetes/pkg/registry/core/replicationcontroller"
	"k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/core/secret"
	"k8s.io/kubernetes/pkg/registry/core/service"
	"k8s.io/kubernetes/pkg/registry/core/serviceaccount"
	"k8s.io/kubernetes/pkg/registry/discovery/endpointslice"
	"k8s.io/kubernetes/pkg/registry/flowcontrol/flowschema"
	"k8s.io/kubernetes/pkg/registry/flowcontrol/prioritylevelconfiguration"
	"k8s.io/kubernetes/pkg/registry/networking/ingress"
	"k8s.io/kubernetes/pkg/registry/networking/ingressclass"
	"k8s.io/kubernetes/pkg/registry/networking/ipaddress"
	"k8s.io/kubernetes/pkg/registry/networking/networkpolicy"
	"k8s.io/kubernetes/pkg/registry/networking/servicecidr"
	"k8s.io/kubernetes/pkg/registry/node/runtimeclass"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrole"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding"
	"k8s.io/kubernetes/pkg/registry/rbac/role"
	"k8s.io/kubernetes/pkg/registry/rbac/rolebinding"
	"k8s.io/kubernetes/pkg/registry/resource/deviceclass"
	"k8s.io/kubernetes/pkg/registry/resource/devicetaintrule"
	"k8s.io/kubernetes/pkg/registry/resource/resourceclaim"
	"k8s.io/kubernetes/pkg/registry/resource/resourceclaimtemplate"
	"k8s.io/kubernetes/pkg/registry/resource/resourceslice"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
	"k8s.io/kubernetes/pkg/registry/storage/csidriver"
	"k8s.io/kubernetes/pkg/registry/storage/csinode"
	"k8s.io/kubernetes/pkg/registry/storage/csistoragecapacity"
	"k8s.io/kubernetes/pkg/registry/storage/storageclass"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattachment"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattributesclass"
	"k8s.io/kubernetes/pkg/registry/storagemigration/storagemigration"

	// Each of these adds a group to legacyscheme.Scheme.
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install"
	_ "k8s.io/kubernetes/pkg/apis/apiserverinternal/install"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/authentication/install"
	_ "k8s.io/kubernetes/pkg/apis/authorization/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/certificates/install"
	_ "k8s.io/kubernetes/pkg/apis/coordination/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/discovery/install"
	_ "k8s.io/kubernetes/pkg/apis/events/install"
	_ "k8s.io/kubernetes/pkg/apis/extensions/install"
	_ "k8s.io/kubernetes/pkg/apis/flowcontrol/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
	_ "k8s.io/kubernetes/pkg/apis/storagemigration/install"
)

// scheme has the types, defaults and conversions of every built-in kind.
var scheme = sync.OnceValue(func() *runtime.Scheme {
	extensionsinstall.Install(legacyscheme.Scheme)
	aggregatorinstall.Install(legacyscheme.Scheme)
	return legacyscheme.Scheme
})

// strategies has the rules of the built-in kinds, by the kind's name. Those that only controllers write are left out.
var strategies = sync.OnceValue(func() map[string]rest.RESTCreateUpdateStrategy {
	return map[string]rest.RESTCreateUpdateStrategy{
		"APIService":                       apiservice.NewStrategy(scheme()),
		crdKind:                            customresourcedefinition.NewStrategy(scheme()),
		"ConfigMap":                        configmap.Strategy,
		"Endpoints":                        endpoint.Strategy,
		"LimitRange":                       limitrange.Strategy,
		"Namespace":                        namespace.Strategy,
		"PersistentVolume":                 persistentvolume.Strategy,
		"PersistentVolumeClaim":            persistentvolumeclaim.Strategy,
		"Pod":                              pod.Strategy,
		"PodTemplate":                      podtemplate.Strategy,
		"ReplicationController":            replicationcontroller.Strategy,
		"ResourceQuota":                    resourcequota.Strategy,
		"Secret":                           secret.Strategy,
		"Service":                          service.Strategy,
		"ServiceAccount":                   serviceaccount.Strategy,
		"MutatingAdmissionPolicy":          mutatingadmissionpolicy.NewStrategy(nil, nil),
		"MutatingAdmissionPolicyBinding":   mutatingadmissionpolicybinding.NewStrategy(nil, nil, unusedResolver),
		"MutatingWebhookConfiguration":     mutatingwebhookconfiguration.Strategy,
		"ValidatingAdmissionPolicy":        validatingadmissionpolicy.NewStrategy(nil, nil),
		"ValidatingAdmissionPolicyBinding": validatingadmissionpolicybinding.NewStrategy(nil, nil, unusedResolver),
		"ValidatingWebhookConfiguration":   validatingwebhookconfiguration.Strategy,
		"ControllerRevision":               controllerrevision.Strategy,
		"DaemonSet":                        daemonset.Strategy,
		"Deployment":                       deployment.Strategy,
		"ReplicaSet":                       replicaset.Strategy,
		"StatefulSet":                      statefulset.Strategy,
		"HorizontalPodAutoscaler":          horizontalpodautoscaler.Strategy,
		"CronJob":                          cronjob.Strategy,
		"Job":                              job.Strategy,
		"CertificateSigningRequest":        certificates.Strategy,
		"ClusterTrustBundle":               clustertrustbundle.Strategy,
		"Lease":                            lease.Strategy,
		"LeaseCandidate":                   leasecandidate.Strategy,
		"EndpointSlice":                    endpointslice.Strategy,
		"FlowSchema":                       flowschema.Strategy,
		"PriorityLevelConfiguration":       prioritylevelconfiguration.Strategy,
		"Ingress":                          ingress.Strategy,
		"IngressClass":                     ingressclass.Strategy,
		"IPAddress":                        ipaddress.Strategy,
		"NetworkPolicy":                    networkpolicy.Strategy,
		"ServiceCIDR":                      servicecidr.Strategy,
		"RuntimeClass":                     runtimeclass.Strategy,
		"PodDisruptionBudget":              poddisruptionbudget.Strategy,
		"ClusterRole":                      clusterrole.Strategy,
		"ClusterRoleBinding":               clusterrolebinding.Strategy,
		"Role":                             role.Strategy,
		"RoleBinding":                      rolebinding.Strategy,
		"DeviceClass":                      deviceclass.Strategy,
		"DeviceTaintRule":                  devicetaintrule.Strategy,
		"ResourceClaim":                    resourceclaim.NewStrategy(adminNamespaces{}, nil),
		"ResourceClaimTemplate":            resourceclaimtemplate.NewStrategy(adminNamespaces{}),
		"ResourceSlice":                    resourceslice.Strategy,
		"PriorityClass":                    priorityclass.Strategy,
		"CSIDriver":                        csidriver.Strategy,
		"CSINode":                          csinode.Strategy,
		"CSIStorageCapacity":               csistoragecapacity.Strategy,
		"StorageClass":                     storageclass.Strategy,
		"VolumeAttachment":                 volumeattachment.Strategy,
		"VolumeAttributesClass":            volumeattributesclass.Strategy,
		"StorageVersionMigration":          storagemigration.Strategy,
	}
})

// unusedResolver is for the bindings of policies, which insist on a resolver, and ask it only if they have an authorizer.
var unusedResolver resolver.ResourceResolverFunc

// adminNamespaces answers that any namespace allows admin access to devices, since only the cluster knows.
type adminNamespaces struct{ coreclient.NamespaceInterface }

func (adminNamespaces) Get(context.Context, string, metav1.GetOptions) (*corev1.Namespace, error) {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{resourcev1.DRAAdminNamespaceLabelKey: "true"}}}, nil
}
