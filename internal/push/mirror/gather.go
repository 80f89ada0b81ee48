package mirror

import (
	"context"
	"errors"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// workers is sized for requests to a registry.
const workers = 16

// Reached is an artifact that a root leads to.
type Reached struct {
	Artifact
	// Pin is empty for the root.
	Pin ociref.Ref
	// Depth is the length of the longest chain of pins from the root.
	Depth int
}

// Walk returns root, then each artifact that it pins, directly or not, once.
// It fails if it cannot read a pin.
func Walk(ctx context.Context, src Source, root Artifact) ([]*Reached, error) {
	all := []*Reached{{Artifact: root}}
	known := map[ociref.Ref]*Reached{}
	for level, depth := all, 1; len(level) > 0; depth++ {
		var next, unread []*Reached
		for _, parent := range level {
			pins, err := pack.PinnedOf(parent.Name, parent.Annotations)
			if err != nil {
				return nil, err
			}
			for _, pin := range pins {
				r := known[pin]
				if r == nil {
					r = &Reached{Pin: pin}
					known[pin], all, unread = r, append(all, r), append(unread, r)
				}
				// Only artifacts that follow each other's tags make a chain longer than the list.
				if r.Depth < depth && depth < len(all) {
					r.Depth, next = depth, append(next, r)
				}
			}
		}
		err := each(unread, func(r *Reached) (err error) {
			r.Artifact, err = src.Pinned(ctx, r.Pin)
			return err
		})
		if err != nil {
			return nil, err
		}
		level = next
	}
	return all, nil
}

// node is a manifest with the others that travel with it.
type node struct {
	*registry.Manifest
	// tag is that of a legacy signature or attestation.
	tag                string
	children, attached []*node
}

// gather reads the manifests below m, and those attached to any of them. above
// has the digests that led to m.
func gather(ctx context.Context, src Source, repo ociref.Repository, m *registry.Manifest, above []string) (*node, error) {
	kind := types.MediaType(m.MediaType)
	if slices.Contains(above, m.Digest) || !kind.IsIndex() && m.Config.Digest.Hex == "" {
		return nil, report.Errorf(report.RuleCopy, report.Place{}, "%s, of type %q, is not a well-formed image manifest or index", m.Digest, m.MediaType).
			Fix("publish it again in the OCI format")
	}
	n := &node{Manifest: m}
	above = append(slices.Clip(above), m.Digest)
	for _, d := range m.Children {
		read, err := src.child(ctx, repo, d)
		if err != nil {
			return nil, err
		}
		child, err := gather(ctx, src, repo, read, above)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	attachments, err := src.Attached(ctx, repo, m.Digest)
	if err != nil {
		return nil, err
	}
	for _, a := range attachments {
		attached, err := gather(ctx, src, repo, a.Manifest, above)
		if err != nil {
			return nil, err
		}
		attached.tag, n.attached = a.Tag, append(n.attached, attached)
	}
	return n, nil
}

// blobs leaves out layers that are meant to be downloaded from elsewhere.
func (n *node) blobs() []v1.Descriptor {
	if n.Config.Digest.Hex == "" {
		return nil
	}
	return slices.DeleteFunc(append([]v1.Descriptor{n.Config}, n.Layers...), func(d v1.Descriptor) bool {
		return len(d.URLs) > 0 && !d.MediaType.IsDistributable()
	})
}

// each runs do for all items, concurrently, and joins the errors.
func each[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var g errgroup.Group
	g.SetLimit(workers)
	for i, item := range items {
		g.Go(func() error {
			errs[i] = do(item)
			return nil
		})
	}
	_ = g.Wait() // the errors are in errs
	return errors.Join(errs...)
}
