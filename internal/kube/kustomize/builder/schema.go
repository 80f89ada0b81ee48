package builder

import (
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

var schema schemaGuard

// schemaGuard protects kyaml's global OpenAPI schema, which kyaml parses on
// first use and reads without a lock. Builds share it only while none changes it.
type schemaGuard struct {
	mu     sync.RWMutex
	parsed bool
}

// hold admits one build. One that needs the built-in schema finds it parsed.
// One that brings its own runs alone, and as in Flux adds to the built-in one.
func (g *schemaGuard) hold(builtin, custom bool) (release func()) {
	if custom {
		g.mu.Lock()
		openapi.Schema()
		return func() {
			openapi.ResetOpenAPI()
			g.parsed = false
			g.mu.Unlock()
		}
	}
	for {
		g.mu.RLock()
		if g.parsed || !builtin {
			return g.mu.RUnlock
		}
		g.mu.RUnlock()

		g.mu.Lock()
		if !g.parsed && loadBuiltinSchema() != nil {
			// A kyaml whose asset has another form can still read it by itself.
			openapi.ResetOpenAPI()
			openapi.Schema()
		}
		g.parsed = true
		g.mu.Unlock()
	}
}

// newerKinds says whether the built-in kinds that kyaml's table lacks are namespaced.
var newerKinds = map[string]bool{
	"admissionregistration.k8s.io/MutatingAdmissionPolicy":          false,
	"admissionregistration.k8s.io/MutatingAdmissionPolicyBinding":   false,
	"admissionregistration.k8s.io/ValidatingAdmissionPolicy":        false,
	"admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding": false,
	"certificates.k8s.io/ClusterTrustBundle":                        false,
	"networking.k8s.io/IPAddress":                                   false,
	"networking.k8s.io/ServiceCIDR":                                 false,
	"resource.k8s.io/DeviceClass":                                   false,
	"resource.k8s.io/ResourceClaim":                                 true,
	"resource.k8s.io/ResourceClaimTemplate":                         true,
	"resource.k8s.io/ResourceSlice":                                 false,
	"storage.k8s.io/VolumeAttributesClass":                          false,
}

// Namespaced reports whether objects of a kind live in a namespace. Only the
// kinds built into Kubernetes are known.
func Namespaced(apiVersion, kind string) (namespaced, known bool) {
	group := apiVersion[:strings.LastIndex(apiVersion, "/")+1]
	if namespaced, known = newerKinds[group+kind]; known {
		return namespaced, true
	}
	defer schema.hold(false, false)()
	// A kind has the same scope in every version, and kyaml lists the old ones.
	for _, version := range []string{"v1", "v1beta1"} {
		if namespaced, known = openapi.IsNamespaceScoped(kyaml.TypeMeta{APIVersion: group + version, Kind: kind}); known {
			break
		}
	}
	return namespaced, known
}

// Alone runs f, which uses kustomize by itself, while no Build does, and with
// kustomize's own warnings muted.
func Alone(f func()) {
	schema.mu.Lock()
	defer schema.mu.Unlock()
	defer warnings.mute()()
	// f may reset the schema. If it does not, asking for it again costs nothing.
	schema.parsed = false
	f()
}
