package builder

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// output is one object as kustomize yields it. Builds share it, so never write to it.
type output struct {
	kube.Header
	node *kyaml.RNode
	// notJSON is why the object cannot be converted to JSON, or nil.
	notJSON error
}

// outputs has what kustomize yielded in this run, by a hash of all that it read.
type outputs struct {
	memo.Map[Key, yield]
	earlier atomic.Pointer[Earlier]
}

// yield is the output of one run of kustomize, which may have been in an earlier run of the program.
type yield struct {
	objects    []output
	isRecalled bool
}

// runOnce is run, but builds that read the same paths with the same content share one result, whichever sources they
// are in. Those are the two sides of a diff, the clusters of a fleet, or a cluster include and its check.
// Places are no part of the result, since each source has its own.
func (b *build) runOnce(replaced map[string][]byte) ([]output, error) {
	top, files := b.graph.Dirs[0].Path, b.fs.with(replaced)
	// The overlay has the top kustomization, with the Flux spec laid over it.
	names := slices.AppendSeq(b.graph.Reads(), maps.Keys(files.overlay))
	slices.Sort(names)
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", top)
	for _, name := range slices.Compact(names) {
		data, _ := files.read(name)
		fmt.Fprintf(hash, "%q %d ", name, len(data))
		hash.Write(data)
	}
	key, shared := Key(hash.Sum(nil)), yamldoc.Shared[outputs](b.Parser)
	if replaced == nil {
		b.key = key
	}
	y, err := shared.Get(key, func() (yield, error) {
		if objects, ok := shared.recall(key); ok {
			return yield{objects, true}, nil
		}
		built, err := b.run(top, replaced)
		all := make([]output, len(built))
		for i, r := range built {
			all[i] = output{Header: kube.HeaderOf(r.YNode()), node: &r.RNode}
			if replaced == nil && !yamldoc.IsPlain(r.YNode()) {
				_, all[i].notJSON = r.MarshalJSON()
			}
		}
		return yield{objects: all}, err
	})
	if err == nil && !y.isRecalled {
		b.noteFresh(key, y.objects)
	}
	return y.objects, err
}
