package apiserver

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"

	"github.com/fluxpack/fluxpack/internal/report"
)

// oldest is the first minor version that a cluster of unknown version may have.
const oldest = 29

const crdKind = "CustomResourceDefinition"

// Kind is what a server knows of an apiVersion and a kind.
type Kind struct {
	// Known is false for a custom group with no Definition, of which nothing can be said.
	Served, Known bool
	// Namespaced is also set for a kind that is not served, by the kind that was meant.
	Namespaced bool
	// DependsOnVersion says that another version of Kubernetes, or another setting, may serve what this one does not.
	DependsOnVersion bool
	// OffByDefault says that this very version serves the kind if its administrator has turned the API on.
	OffByDefault bool
	// Problem and Remedy say why a known kind is not served. Problem follows the apiVersion and the kind.
	Problem, Remedy string
}

// A lifetime is the minor versions that have one version of a kind. removed is 0 while no end is planned.
type lifetime struct{ introduced, removed int }

func (l lifetime) has(minor int) bool {
	return minor >= l.introduced && (l.removed == 0 || minor < l.removed)
}

// unrecorded has the lifetimes that Kubernetes' types do not tell, mostly because the types are gone.
var unrecorded = []struct {
	apiVersion, kinds string
	lifetime
}{
	{"autoscaling/v2beta1", "HorizontalPodAutoscaler", lifetime{8, 25}},
	{"autoscaling/v2beta2", "HorizontalPodAutoscaler", lifetime{12, 26}},
	{"batch/v2alpha1", "CronJob", lifetime{5, 21}},
	{"extensions/v1beta1", "PodSecurityPolicy", lifetime{2, 16}},
	{"policy/v1beta1", "PodSecurityPolicy", lifetime{10, 25}},
	{"node.k8s.io/v1alpha1", "RuntimeClass", lifetime{12, 24}},
	{"rbac.authorization.k8s.io/v1alpha1", "Role RoleBinding ClusterRole ClusterRoleBinding", lifetime{3, 23}},
	{"scheduling.k8s.io/v1alpha1", "PriorityClass", lifetime{8, 23}},
	{"scheduling.k8s.io/v1alpha2", "Workload PodGroup", lifetime{36, 0}},
}

// clusterScoped has the kinds without a namespace that have no strategy here to say so.
var clusterScoped = []string{"ComponentStatus", "Node", "PodSecurityPolicy", "ResourcePoolStatusRequest", "StorageVersion"}

type kindIndex struct {
	lifetimes map[schema.GroupVersionKind]lifetime
	groups    map[string]bool
	inGroup   map[schema.GroupKind]bool
	names     []string
}

var builtInKinds = sync.OnceValue(func() kindIndex {
	index := kindIndex{lifetimes: map[schema.GroupVersionKind]lifetime{}, groups: map[string]bool{}, inGroup: map[schema.GroupKind]bool{}}
	for gvk, t := range scheme().AllKnownTypes() {
		object := reflect.New(t).Interface()
		// What has no list is a request, such as an Eviction, and cannot be applied.
		if _, ok := object.(metav1.Object); !ok || gvk.Version == runtime.APIVersionInternal ||
			!scheme().Recognizes(gvk.GroupVersion().WithKind(gvk.Kind+"List")) {
			continue
		}
		var l lifetime
		if o, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok {
			_, l.introduced = o.APILifecycleIntroduced()
		}
		if o, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
			_, l.removed = o.APILifecycleRemoved()
		}
		index.lifetimes[gvk] = l
	}
	for _, row := range unrecorded {
		for kind := range strings.FieldsSeq(row.kinds) {
			index.lifetimes[schema.FromAPIVersionAndKind(row.apiVersion, kind)] = row.lifetime
		}
	}
	for gvk := range index.lifetimes {
		index.groups[gvk.Group], index.inGroup[gvk.GroupKind()] = true, true
		index.names = append(index.names, gvk.Kind)
	}
	slices.Sort(index.names)
	index.names = slices.Compact(index.names)
	return index
})

// onByDefault holds for stable versions, and for the last beta from before new betas were turned off.
func onByDefault(gvk schema.GroupVersionKind) bool {
	return !strings.Contains(gvk.Version, "alpha") && !strings.Contains(gvk.Version, "beta") ||
		gvk.GroupVersion().String() == "flowcontrol.apiserver.k8s.io/v1beta3"
}

func namespaced(kind string) bool {
	if strategy := strategies()[kind]; strategy != nil {
		return strategy.NamespaceScoped()
	}
	return !slices.Contains(clusterScoped, kind)
}

// ClusterScopedKinds returns, sorted, the built-in kinds that have no namespace.
func ClusterScopedKinds() []string {
	return slices.DeleteFunc(slices.Clone(builtInKinds().names), namespaced)
}

func (s Server) definitionOf(gvk schema.GroupVersionKind) *Definition {
	if s.Definition == nil || !strings.Contains(gvk.Group, ".") {
		return nil
	}
	if _, builtIn := builtInKinds().lifetimes[gvk]; builtIn {
		return nil
	}
	return s.Definition(gvk.Group, gvk.Kind)
}

// Lookup says whether the server takes objects of a kind.
func (s Server) Lookup(apiVersion, kind string) Kind {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	if d := s.definitionOf(gvk); d != nil {
		return d.lookup(gvk.Version)
	}
	index := builtInKinds()
	// The group of a custom kind must have a dot.
	if !index.groups[gvk.Group] && strings.Contains(gvk.Group, ".") || strings.Contains(apiVersion+kind, "${") {
		return Kind{}
	}
	life, found := index.lifetimes[gvk]
	if !found {
		return s.misnamed(gvk)
	}
	k := Kind{Known: true, Namespaced: namespaced(kind), DependsOnVersion: true}
	switch minor := s.minor(); {
	case minor < life.introduced:
		k.Problem = fmt.Sprintf("is not served before Kubernetes 1.%d", life.introduced)
		k.Remedy = cmp.Or(s.useInstead(gvk), "upgrade the cluster first")
	case !life.has(minor):
		k.Problem = fmt.Sprintf("was removed in Kubernetes 1.%d", life.removed)
		k.Remedy = cmp.Or(s.useInstead(gvk), "remove the object")
		k.DependsOnVersion = life.removed > oldest
	case !onByDefault(gvk):
		k.Problem, k.OffByDefault = "is served only where that API has been turned on", true
		k.Remedy = cmp.Or(s.useInstead(gvk), "make sure that the API server's --runtime-config has "+apiVersion)
	default:
		k.Served, k.DependsOnVersion = true, false
	}
	return k
}

func (s Server) useInstead(gvk schema.GroupVersionKind) string {
	if gvk.Kind == "PodSecurityPolicy" {
		return "use Pod Security Admission: label the namespace with pod-security.kubernetes.io/enforce"
	}
	if best := s.Preferred(gvk.Kind); best != "" {
		return "use apiVersion " + best
	}
	return ""
}

// Preferred returns the best apiVersion under which the server serves a built-in kind by default, or "".
func (s Server) Preferred(kind string) string {
	var best schema.GroupVersion
	for gvk, life := range builtInKinds().lifetimes {
		if gvk.Kind == kind && life.has(s.minor()) && onByDefault(gvk) && (best.Empty() ||
			cmp.Or(kubeversion.CompareKubeAwareVersionStrings(gvk.Version, best.Version), strings.Compare(best.Group, gvk.Group)) > 0) {
			best = gvk.GroupVersion()
		}
	}
	return best.String()
}

// misnamed describes a kind that no version we know of has had, in a group that cannot be a custom one.
func (s Server) misnamed(gvk schema.GroupVersionKind) Kind {
	index := builtInKinds()
	meant := report.Nearest(gvk.Kind, index.names)
	if !strings.EqualFold(meant, gvk.Kind) && !index.inGroup[schema.GroupKind{Group: gvk.Group, Kind: meant}] {
		// A kind that is merely alike, in another group, is too far off.
		meant = ""
	}
	best := s.Preferred(meant)
	k := Kind{Known: true, Namespaced: namespaced(meant), Problem: "is not a kind that Kubernetes serves", Remedy: "correct the apiVersion or the kind"}
	switch {
	case best == "":
	case meant == gvk.Kind:
		k.Remedy = fmt.Sprintf("did you mean apiVersion %s?", best)
	case best == gvk.GroupVersion().String():
		k.Remedy = fmt.Sprintf("did you mean %s?", meant)
	default:
		k.Remedy = fmt.Sprintf("did you mean %s of %s?", meant, best)
	}
	// Alpha versions come and go, and leave no type behind.
	k.DependsOnVersion = index.groups[gvk.Group] && (s.Minor > Newest || strings.Contains(gvk.Version, "alpha"))
	return k
}

// requests are the kinds that discovery lists though none is stored, under the version of the resource that takes them.
const requests = `v1/Binding v1/Eviction v1/Scale v1/TokenRequest apps/v1/Scale
	v1/NodeProxyOptions v1/PodAttachOptions v1/PodExecOptions v1/PodPortForwardOptions v1/PodProxyOptions v1/ServiceProxyOptions
	authentication.k8s.io/v1 authentication.k8s.io/v1/SelfSubjectReview authentication.k8s.io/v1/TokenReview
	authorization.k8s.io/v1 authorization.k8s.io/v1/LocalSubjectAccessReview authorization.k8s.io/v1/SelfSubjectAccessReview
	authorization.k8s.io/v1/SelfSubjectRulesReview authorization.k8s.io/v1/SubjectAccessReview`

// Served returns APIVERSION and APIVERSION/KIND for each built-in kind that the server serves by default, with repeats.
func (s Server) Served() []string {
	served := strings.Fields(requests)
	for gvk, life := range builtInKinds().lifetimes {
		if apiVersion := gvk.GroupVersion().String(); life.has(s.minor()) && onByDefault(gvk) {
			served = append(served, apiVersion, apiVersion+"/"+gvk.Kind)
		}
	}
	return served
}
