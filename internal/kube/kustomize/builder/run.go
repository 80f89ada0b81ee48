package builder

import (
	"errors"
	"io"
	"log"
	"os"
	"path"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
)

// errPanic stands for a panic, whose value may hold an object.
var errPanic = errors.New("kustomize panicked")

// run builds dir, with some more files replaced. Its errors may quote secrets: only explain may read them.
func (p *plan) run(dir string, replaced map[string][]byte) ([]*resource.Resource, error) {
	defer schema.hold(p.mergesPatches, p.customSchema)()
	if p.prints {
		defer warnings.mute()()
	}
	if built, err := p.assemble(dir, replaced); err == nil {
		return built, nil
	}
	return p.kustomize(dir, replaced)
}

func (p *plan) kustomize(dir string, replaced map[string][]byte) (built []*resource.Resource, err error) {
	defer func() {
		if recover() != nil {
			built, err = nil, errPanic
		}
	}()
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	if k := p.kustomizations[dir]; k != nil && k.SortOptions != nil {
		options.Reorder = krusty.ReorderOptionUnspecified // the same order, with no warning
	}
	result, err := krusty.MakeKustomizer(options).Run(p.fs.with(replaced), path.Join(mount, dir))
	if err != nil {
		return nil, err
	}
	return result.Resources(), nil
}

var warnings muter

// Mute silences another library that logs, in the way that Build describes, until release is called.
func Mute() (release func()) { return warnings.mute() }

// muter diverts os.Stderr and the standard logger while any build asks for it.
// Rewriting the deprecated fields would spare that, but their successors run in
// another order, and vars has none.
type muter struct {
	mu      sync.Mutex
	holders int
	restore func()
}

//nolint:forbidigo // keeps kustomize from printing
func (m *muter) mute() (release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.holders++; m.holders == 1 {
		stderr, logged := os.Stderr, log.Writer()
		// On failure null is nil, and writes to a nil File do nothing as well.
		null, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		os.Stderr = null
		log.SetOutput(io.Discard)
		m.restore = func() {
			os.Stderr = stderr
			log.SetOutput(logged)
			_ = null.Close()
		}
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.holders--; m.holders == 0 {
			m.restore()
		}
	}
}
