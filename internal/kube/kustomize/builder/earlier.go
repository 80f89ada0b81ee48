package builder

import (
	"crypto/sha256"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Key is a digest of all that kustomize is given for a build.
type Key = [sha256.Size]byte

// Earlier returns what Packed gave under that key, in an earlier run of this very program.
type Earlier func(Key) (packed []byte, ok bool)

// UseEarlier lets all builds with a parser ask earlier, unless they have one to ask already. That spares only the runs
// of kustomize. The files are inspected and counted all the same, so no finding and no limit depends on it.
func UseEarlier(parser *yamldoc.Parser, earlier Earlier) {
	yamldoc.Shared[outputs](parser).earlier.CompareAndSwap(nil, &earlier)
}

// Key returns that of a path that was built.
func (r *Result) Key() Key { return r.build.key }

// Packed returns what kustomize has yielded so far for a path that was built, for Earlier to hand back: the objects,
// and those of the marked runs that trace them. It leaves out what came from Earlier.
func (r *Result) Packed() map[Key][]byte {
	if r.Outcome != Built {
		return nil
	}
	r.build.mu.Lock()
	defer r.build.mu.Unlock()
	all := map[Key][]byte{}
	for key, objects := range r.build.fresh {
		nodes := make([]*yaml.Node, len(objects))
		for i, o := range objects {
			nodes[i] = o.node.YNode()
		}
		if packed, ok := yamldoc.Pack(nodes); ok {
			all[key] = packed
		}
	}
	return all
}

// noteFresh records the objects of a run of kustomize that Earlier did not have.
func (b *build) noteFresh(key Key, objects []output) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.fresh == nil {
		b.fresh = map[Key][]output{}
	}
	b.fresh[key] = objects
}

func (o *outputs) recall(key Key) ([]output, bool) {
	earlier := o.earlier.Load()
	if earlier == nil {
		return nil, false
	}
	packed, isKept := (*earlier)(key)
	nodes, isWhole := yamldoc.Unpack(packed)
	all := make([]output, len(nodes))
	for i, n := range nodes {
		all[i] = output{Header: kube.HeaderOf(n), node: kyaml.NewRNode(n)}
	}
	return all, isKept && isWhole
}
