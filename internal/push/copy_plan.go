package push

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/report"
)

// copyToRegistry plans one push for each artifact, and applies the plans unless it is a dry run.
func copyToRegistry(ctx context.Context, req CopyRequest, all []*copied) ([]*Plan, error) {
	plans, err := copyTargets(req.To.Ref, all)
	if err != nil {
		return nil, err
	}
	err = forEach(ctx, groupByContent(plans), func(group []*Plan) error {
		s := newRepoState(req.Client, group[0].Target)
		for _, p := range group {
			if err := s.prepareCopy(ctx, p); err != nil {
				return inArtifact(p.Name, err)
			}
		}
		return nil
	})
	if err != nil || req.DryRun {
		return plans, err
	}
	// Apply's check of the tags is left out: a copy may have none, or a content tag.
	a := &applier{client: req.Client}
	return plans, a.run(ctx, plans)
}

// copyTargets starts a plan for each artifact, with its address at the destination.
// The root goes to the address to. The others keep their paths, on its host.
func copyTargets(to ociref.Ref, all []*copied) ([]*Plan, error) {
	root := all[0]
	to.Tag = cmp.Or(to.Tag, root.Ref.Tag)
	switch {
	case to.Digest != "" && to.Digest != root.Digest:
		return nil, copyErrorf("the artifact has digest %s, and a copy cannot make it %s", root.Digest, to.Digest).
			Fix("leave the digest out of the destination")
	case to.Tag == "" && to.Digest == "" && root.Ref.Path == "":
		return nil, report.Errorf(report.RuleUsage, report.Place{}, "the layout records no tag for %s", root.Name).Fix("write %s:TAG", to.URL())
	}
	var plans []*Plan
	claimed := map[ociref.Ref]string{}
	for _, c := range all {
		at := to
		if c != root {
			at = c.Pin
			at.Host = to.Host
		}
		c.entry.Repository, c.entry.URL = at.Repository.String(), at.WithDigest(c.Digest).URL()
		if tag := at.WithTag(at.Tag); tag.Tag != "" {
			if other := claimed[tag]; other != "" && other != c.Digest {
				return nil, copyErrorf("%s would have to hold both %s and the pinned %s", tag.URL(), other, c.Pin.URL()).
					Fix("copy to another repository or tag")
			}
			claimed[tag], c.entry.Tags = c.Digest, []string{tag.Tag}
		}
		target := Target{Name: c.Name, Repository: at.Repository, Tags: c.entry.Tags, Level: c.Level}
		plans = append(plans, &Plan{Target: target, Annotations: c.Annotations, manifest: c.Manifest, source: c})
	}
	return plans, nil
}

// prepareCopy finds what the repository lacks of p's source. It records in s the tags that p
// will write, so that a later plan for the repository neither repeats nor moves them.
func (s *repoState) prepareCopy(ctx context.Context, p *Plan) error {
	c := p.source
	for _, tag := range p.Tags {
		if _, err := s.lookup(ctx, tag); err != nil {
			return err
		}
		if err := c.checkInternalTag(p.Repository.WithTag(tag).URL(), tag, s.digest(tag)); err != nil {
			return err
		}
	}
	if err := s.prepareContentTag(ctx, p); err != nil {
		return err
	}
	has, err := s.client.HasManifest(ctx, p.Repository.WithDigest(c.Digest))
	if err != nil {
		return err
	}
	if !has {
		p.upload = c.content
	}
	if err := p.prepareAttachments(ctx, s.client, c.content, has); err != nil {
		return err
	}
	p.decide(s)
	c.statusUnattached = statusOf(p.upload != nil, p.contentTag != "" || p.movesTags())
	for _, tag := range p.Tags {
		s.tags[tag] = p.manifest
	}
	return nil
}

// prepareContentTag plans the content tag that the manifest names, unless that exists. Anyone
// can write the annotation, so it is ignored if it names any other kind of tag.
func (s *repoState) prepareContentTag(ctx context.Context, p *Plan) error {
	tag := p.Annotations[pack.ContentTagAnnotation]
	if !ociref.IsContentTag(tag) || slices.Contains(p.Tags, tag) {
		return nil
	}
	held, err := s.lookup(ctx, tag)
	switch {
	case errors.Is(err, registry.ErrUnsigned):
		p.warnOfUnsignedContentTag(tag)
	case err != nil:
		return err
	case held == nil:
		p.contentTag, s.tags[tag] = tag, p.manifest
	case held.Digest != p.manifest.Digest && len(p.Tags) == 0:
		p.warn(report.Warningf(report.RuleCopy, report.Place{}, "%s holds another manifest, so no tag keeps %s",
			p.Repository.WithTag(tag).URL(), p.manifest.Digest).
			Fix("if the registry removes untagged manifests, copy this one to a tag of its own"))
	}
	return nil
}

// prepareAttachments plans the attachments of n, and of the manifests below it, that the repository
// lacks. If it lacks the artifact itself, it is not asked: attaching twice changes nothing.
func (p *Plan) prepareAttachments(ctx context.Context, client *registry.Client, n *dag.Node, ask bool) error {
	var held []sign.Attachment
	if ask && len(n.Attached) > 0 {
		var err error
		if held, err = sign.Attached(ctx, client, p.Repository, n.Digest); err != nil {
			return err
		}
	}
	for _, a := range n.Attached {
		if !slices.ContainsFunc(held, func(h sign.Attachment) bool { return h.Includes(a.Tag, a.Manifest) }) {
			p.attachments = append(p.attachments, attachment{a, n})
		}
	}
	for _, next := range slices.Concat(n.Manifests, n.Attached) {
		if err := p.prepareAttachments(ctx, client, next, ask); err != nil {
			return err
		}
	}
	return nil
}
