package builder

import (
	"cmp"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
)

// cost is what kustomize reads for one directory. It reads a base anew for each reference, so a chain of bases that
// each list the next one twice doubles at each step.
type cost struct {
	files, bytes, nodes, depth int64
	refused                    bool
}

// checkCost refuses, at the first reference that passes a limit, a build that could exhaust this process.
func (b *build) checkCost(d *kustomize.Dir, known map[*kustomize.Dir]cost) cost {
	if sum, ok := known[d]; ok {
		return sum
	}
	sum := cost{files: 1, depth: 1}
	if len(d.Names) > 0 {
		sum.bytes = int64(len(b.data(d.Names[0])))
	}
	for _, e := range d.Edges {
		one := cost{files: 1, bytes: int64(len(b.data(e.Target)))}
		if e.Dir != nil {
			one = b.checkCost(e.Dir, known)
		} else if e.Leads == kustomize.ToFile && e.Kind == kustomize.RefResource {
			one.nodes = b.Parser.Parse(b.data(e.Target)).Nodes
		}
		sum = cost{sum.files + one.files, sum.bytes + one.bytes, sum.nodes + one.nodes, max(sum.depth, one.depth+1), one.refused}
		if sum.refused {
			break
		}
		if err := sum.check(b.Parser.Limits()); err != nil {
			b.refuse(positionOf(e), err)
			sum.refused = true
			break
		}
	}
	known[d] = sum
	return sum
}

func (c cost) check(limits limit.Limits) error {
	const subject = "what the build reads, with each base as often as it is listed,"
	if c.depth > limits.Max(limit.Nesting) {
		return kustomize.ErrTooDeep(limits)
	}
	return cmp.Or(limits.Check(limit.Files, c.files, subject), limits.Check(limit.UnpackedSize, c.bytes, subject))
}
