package apiserver

import (
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/capabilities"
)

// gates names a setting of the feature gates: the defaults of a minor version, or allGates.
type gates int

const (
	// oldestGates is as far back as Kubernetes emulates. It deletes the gates that older versions would need.
	oldestGates gates = Newest - 3
	allGates    gates = -1
)

func gatesOf(minor int) gates { return min(max(gates(minor), oldestGates), Newest) }

// Kubernetes' code reads its feature gates from one variable. Callers that want what it holds share the lock.
var process struct {
	sync.RWMutex
	current gates
	made    map[gates]featuregate.FeatureGate
}

// during runs work with the gates in force. Calls must not nest.
func (g gates) during(work func()) {
	process.RLock()
	if process.current == g {
		defer process.RUnlock()
		work()
		return
	}
	process.RUnlock()

	process.Lock()
	defer process.Unlock()
	if process.made == nil {
		klog.SetLogger(logr.Discard())
		capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
		process.made = map[gates]featuregate.FeatureGate{}
	}
	if process.made[g] == nil {
		process.made[g] = g.build()
	}
	process.current, utilfeature.DefaultFeatureGate = g, process.made[g]
	work()
}

func (g gates) build() featuregate.FeatureGate {
	gate := utilfeature.DefaultMutableFeatureGate.DeepCopy()
	if g == allGates {
		return everyFeature{gate}
	}
	if err := gate.SetEmulationVersion(version.MajorMinor(1, uint(g))); err != nil {
		panic(err) // It fails only for gates that were set by hand.
	}
	return gate
}

type everyFeature struct{ featuregate.FeatureGate }

// Enabled leaves alone the gates that only choose between two implementations of the same rules.
func (e everyFeature) Enabled(f featuregate.Feature) bool {
	return !strings.HasPrefix(string(f), "DeclarativeValidation") || e.FeatureGate.Enabled(f)
}
