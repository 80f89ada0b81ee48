package builder

import (
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"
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
