package layout

import (
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
)

// plan is what a layout gains from a list of items.
type plan struct {
	dir string
	// index is the layout's, as it was before.
	index   *index
	isNew   bool
	entries []Entry
	changes []Change
	// legacy has what each legacy signature tag holds after the entries so far.
	legacy map[string]*registry.Manifest
	// ready has manifests, and the configs of merged signatures, by digest.
	ready map[string][]byte
	// unread has the other blobs, which are read only if the layout lacks them.
	unread map[v1.Hash]unreadBlob
}

type unreadBlob struct {
	v1.Descriptor
	of *dag.Node
}

func newPlan(dir string, items []Item) (_ *plan, err error) {
	p := &plan{dir: dir, legacy: map[string]*registry.Manifest{}, ready: map[string][]byte{}, unread: map[v1.Hash]unreadBlob{}}
	if p.index, p.isNew, err = openIndex(dir); err != nil {
		return nil, err
	}
	for _, item := range items {
		held := p.index.named(item.Name)
		if item.Check != nil {
			if err := item.Check(held); err != nil {
				return nil, err
			}
		}
		annotations := map[string]string{}
		if item.Origin.Path != "" {
			annotations[originAnnotation] = item.Origin.WithTag(item.Origin.Tag).String()
		}
		if item.Pinned {
			annotations[roleAnnotation] = rolePinned
		}
		change := Change{Previous: held.Digest}
		p.list(item.Node.Manifest, item.Name, annotations, &change)
		if err := p.add(item.Node, &change); err != nil {
			return nil, err
		}
		p.changes = append(p.changes, change)
	}
	return p, nil
}

// list puts m in the index. name may be "".
func (p *plan) list(m *registry.Manifest, name string, annotations map[string]string, change *Change) {
	if name != "" {
		annotations[nameAnnotation] = name
	}
	p.ready[m.Digest] = m.Raw
	p.entries = append(p.entries, Entry{MediaType: m.MediaType, Digest: m.Digest, Size: int64(len(m.Raw)), Annotations: annotations})
	if !slices.ContainsFunc(p.index.entries, func(e indexEntry) bool { return e.Digest == m.Digest }) {
		change.Added = true
	}
}

// add plans n's blobs, the manifests below it and its attachments.
func (p *plan) add(n *dag.Node, change *Change) error {
	for _, d := range n.Blobs() {
		p.unread[d.Digest] = unreadBlob{d, n}
	}
	for _, child := range n.Manifests {
		p.ready[child.Digest] = child.Raw
	}
	for _, a := range n.Attached {
		m, err := p.merged(a)
		if err != nil {
			return err
		}
		p.list(m, a.Tag, map[string]string{}, change)
	}
	for _, next := range slices.Concat(n.Manifests, n.Attached) {
		if err := p.add(next, change); err != nil {
			return err
		}
	}
	return nil
}

// merged returns the manifest to list for an attachment. Under a legacy tag, that
// keeps the signatures that the layout has already.
func (p *plan) merged(a *dag.Node) (*registry.Manifest, error) {
	if a.Tag == "" {
		return a.Manifest, nil
	}
	held := p.legacy[a.Tag]
	if e := p.index.named(a.Tag); held == nil && e.Digest != "" {
		var err error
		if held, _, err = readManifest(p.dir, e); err != nil {
			return nil, err
		}
	}
	m, config, err := sign.MergeLegacy(held, a.Manifest)
	if config != nil {
		p.ready[m.Config.Digest.String()] = config
	}
	p.legacy[a.Tag] = m
	return m, err
}
