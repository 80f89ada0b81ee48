package mirror

import (
	"cmp"
	"context"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// layoutPlan is what a layout gains.
type layoutPlan struct {
	before  *output.Layout
	entries []output.Entry
	// legacy has what each legacy tag holds after the entries so far.
	legacy map[string]*registry.Manifest
	// ready has manifests and configs by digest. The other blobs are read from the source.
	ready  map[string][]byte
	unread []sourceBlob
	listed map[v1.Hash]bool
}

type sourceBlob struct {
	v1.Descriptor
	repo ociref.Repository
}

func toLayout(ctx context.Context, req Request, jobs []*job) error {
	if name := req.To.Name; name != "" && (!nameRE.MatchString(name) || IsInternalTag(name)) {
		return report.Errorf(report.RuleUsage, report.Place{}, "%q cannot name an artifact in a layout", name).Fix("use letters and digits, joined by '-', '.' or '_'")
	}
	if req.DryRun {
		before, err := output.PreviewLayout(req.To.Dir)
		if err == nil {
			_, err = planLayout(before, req.To, jobs)
		}
		return err
	}
	return output.UpdateLayout(ctx, req.To.Dir, func(u *output.LayoutUpdate) error {
		p, err := planLayout(u.Before, req.To, jobs)
		if err != nil {
			return err
		}
		err = each(p.unread, func(b sourceBlob) error {
			if _, err := u.Before.Blob(b.Digest.String(), b.Size); err == nil {
				return nil
			}
			data, err := req.From.blob(ctx, b.repo, b.Descriptor)
			if err != nil {
				return err
			}
			return u.PutBlob(b.Digest.String(), data)
		})
		if err != nil {
			return err
		}
		for digest, data := range p.ready {
			if err := u.PutBlob(digest, data); err != nil {
				return err
			}
		}
		for _, e := range p.entries {
			u.Set(e)
		}
		return nil
	})
}

func planLayout(before *output.Layout, to Address, jobs []*job) (*layoutPlan, error) {
	p := &layoutPlan{before: before, legacy: map[string]*registry.Manifest{}, ready: map[string][]byte{}, listed: map[v1.Hash]bool{}}
	claimed := map[string]string{}
	for i, j := range jobs {
		name, annotations := cmp.Or(to.Name, j.Ref.Tag, path.Base(j.Name)), map[string]string{}
		if i > 0 {
			name, annotations[roleAnnotation] = pinnedName(j.Pin), rolePinned
		}
		if j.Ref.Path != "" {
			annotations[originAnnotation] = j.Ref.WithTag(j.Ref.Tag).String()
		}
		if other := claimed[name]; other != "" && other != j.Digest {
			return nil, report.Errorf(report.RuleCopy, report.Place{}, "%s would have to name both %s and the pinned %s", name, other, j.Pin.URL()).
				Fix("give the artifacts repositories with different paths")
		}
		claimed[name] = j.Digest
		held, found := p.named(name)
		if found && i == 0 && to.Name == "" && originOf(held).Path != j.Ref.Path {
			return nil, report.Errorf(report.RuleCopy, report.Place{}, "in the layout %s, %q names an artifact from elsewhere", to.Dir, name).
				Fix("choose a name, or replace that one on purpose, with %s:NAME", to)
		}
		if err := checkInternalTag(Address{Dir: to.Dir, Name: name}.String(), name, held.Digest, j.Artifact); err != nil {
			return nil, err
		}
		j.entry.PreviousDigest, j.entry.URL = held.Digest, Address{Dir: to.Dir, Name: name}.String()
		j.tagged = held.Digest != j.Digest
		p.list(j, j.Manifest, name, annotations)
		if err := p.add(j, j.node); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *layoutPlan) named(name string) (output.Entry, bool) {
	for _, e := range p.before.Entries {
		if e.Name() == name {
			return e, true
		}
	}
	return output.Entry{}, false
}

// list puts m in the index. name may be "".
func (p *layoutPlan) list(j *job, m *registry.Manifest, name string, annotations map[string]string) {
	if name != "" {
		annotations[output.RefNameAnnotation] = name
	}
	p.ready[m.Digest] = m.Raw
	p.entries = append(p.entries, output.Entry{MediaType: m.MediaType, Digest: m.Digest, Size: int64(len(m.Raw)), Annotations: annotations})
	if !slices.ContainsFunc(p.before.Entries, func(e output.Entry) bool { return e.Digest == m.Digest }) {
		j.uploaded = true
	}
}

// add plans n's blobs, its children and its attachments.
func (p *layoutPlan) add(j *job, n *node) error {
	for _, d := range n.blobs() {
		if !p.listed[d.Digest] {
			p.listed[d.Digest], p.unread = true, append(p.unread, sourceBlob{d, j.Ref.Repository})
		}
	}
	for _, child := range n.children {
		p.ready[child.Digest] = child.Raw
	}
	for _, a := range n.attached {
		m, err := p.merged(a)
		if err != nil {
			return err
		}
		p.list(j, m, a.tag, map[string]string{})
	}
	for _, next := range slices.Concat(n.children, n.attached) {
		if err := p.add(j, next); err != nil {
			return err
		}
	}
	return nil
}

// merged returns the manifest that stands for an attachment in the layout.
func (p *layoutPlan) merged(a *node) (*registry.Manifest, error) {
	if a.tag == "" {
		return a.Manifest, nil
	}
	held := p.legacy[a.tag]
	if e, found := p.named(a.tag); found && held == nil {
		var err error
		if held, _, err = readManifest(p.before, e); err != nil {
			return nil, err
		}
	}
	m, config, err := mergeLegacy(held, a.Manifest)
	if config != nil {
		p.ready[m.Config.Digest.String()] = config
	}
	p.legacy[a.tag] = m
	return m, err
}
