package artifact

import (
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Resolver finds the artifacts that others pin. It is safe for concurrent use.
type Resolver interface {
	// Resolve returns the artifact that pin names. by is the first one found to have that pin.
	// It returns the zero Stored for a pin that is not to be followed.
	Resolve(ctx context.Context, pin ociref.Ref, by Stored) (Stored, error)
}

// Node is an artifact in the graph of pins.
type Node struct {
	Stored
	// Pin is how other artifacts name this one. It is empty for a root.
	Pin ociref.Ref
	// Pins are the artifacts that this one pins directly.
	Pins []*Node
	// Level is 0 for an artifact that pins nothing, and else above that of all that it pins.
	// Artifacts that follow each other's tags have no such order, and the one nearer the root is above.
	Level int
}

// Walk returns the graph of pins: a node for each root, in order, and then one for
// each distinct pin that they lead to. It fails if a pin cannot be read or resolved.
func Walk(ctx context.Context, resolver Resolver, roots ...Stored) ([]*Node, error) {
	var all []*Node
	for _, root := range roots {
		all = append(all, &Node{Stored: root})
	}
	known := map[ociref.Ref]*Node{}
	for parents := all; len(parents) > 0; {
		var found []*Node
		pinnedBy := map[*Node]Stored{}
		for _, parent := range parents {
			pins, err := parent.pins()
			if err != nil {
				return nil, err
			}
			for _, pin := range pins {
				if known[pin] == nil {
					n := &Node{Pin: pin}
					known[pin], pinnedBy[n] = n, parent.Stored
					found = append(found, n)
				}
				parent.Pins = append(parent.Pins, known[pin])
			}
		}
		err := batch.Run(ctx, found, func(n *Node) string { return n.Pin.Host }, func(n *Node) (err error) {
			n.Stored, err = resolver.Resolve(ctx, n.Pin, pinnedBy[n])
			return err
		})
		if err != nil {
			return nil, err
		}
		parents = slices.DeleteFunc(found, isUnresolved)
		all = append(all, parents...)
	}
	done := map[*Node]bool{}
	for _, n := range all {
		n.setLevel(done)
	}
	return all, nil
}

// pins reads the annotation that lists what a pins. Its error is reported under a's name.
func (a Stored) pins() ([]ociref.Ref, error) {
	address := a.Name
	if a.Ref.Path != "" {
		address = a.Ref.WithDigest(a.Digest).URL()
	}
	pins, err := pack.PinnedOf(address, a.Annotations)
	if problem, ok := errors.AsType[*report.Error](err); ok {
		problem.Artifact = a.Name
	}
	return pins, err
}

func isUnresolved(n *Node) bool { return n.Manifest == nil }

// setLevel drops the pins that were not followed, and puts n above the others.
func (n *Node) setLevel(done map[*Node]bool) {
	if done[n] {
		return
	}
	done[n] = true
	n.Pins = slices.DeleteFunc(n.Pins, isUnresolved)
	for _, pinned := range n.Pins {
		pinned.setLevel(done)
		n.Level = max(n.Level, pinned.Level+1)
	}
}

// PinnedByDigest returns each artifact that n leads to through pins by digest, once.
// These are the ones whose content n's own digest determines.
func (n *Node) PinnedByDigest() []*Node {
	var pinned []*Node
	seen := map[*Node]bool{}
	for queue := slices.Clone(n.Pins); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; next.Pin.Digest != "" && !seen[next] {
			seen[next] = true
			pinned, queue = append(pinned, next), append(queue, next.Pins...)
		}
	}
	return pinned
}
