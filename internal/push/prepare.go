package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Prepare returns one plan per target, in order, or none if any cannot be
// made. It writes nothing and needs only read access, so on its own it is the
// dry run. The plans of several calls may go into one Apply. prefetched may be nil.
//
// A published manifest with the target's content is kept, since Flux takes every new manifest for a new
// revision. A watched tag that moves anyway gets none of another branch.
func Prepare(ctx context.Context, client *registry.Client, targets []Target, prefetched *Prefetched) ([]*Plan, error) {
	plans := make([]*Plan, len(targets))
	for i, target := range targets {
		plans[i] = &Plan{Target: target, Annotations: target.Artifact.Annotations}
	}
	if err := checkTags(plans); err != nil {
		return nil, err
	}
	groups := groupByContent(plans)
	err := forEach(ctx, groups, func(group []*Plan) error {
		s := newRepoState(client, group[0].Target)
		if len(group) == 1 {
			s.usePrefetched(ctx, prefetched, group[0])
		}
		return prepareGroup(ctx, s, group)
	})
	if err != nil {
		return nil, err
	}
	return plans, nil
}

// prepareGroup plans targets that have one repository and one content.
func prepareGroup(ctx context.Context, s *repoState, group []*Plan) error {
	// A target stays with the manifest that its own tags hold, even if the
	// others have another: agreeing with them would wake its clusters.
	own := make([]*registry.Manifest, len(group))
	for i, p := range group {
		err := s.applyBaseline(ctx, p)
		if err != nil {
			return inArtifact(p.Name, err)
		}
		if own[i], err = s.ownManifest(ctx, p); err != nil {
			return inArtifact(p.Name, err)
		}
	}
	shared := slices.Clone(own)

	for i, p := range group {
		tag := p.Artifact.ContentTag
		if tag == "" || p.isAtBaseline() || s.isUpToDate(p, own[i]) {
			continue
		}
		match, err := s.firstMatch(ctx, []string{tag})
		switch {
		case errors.Is(err, registry.ErrUnsigned):
			p.warnOfUnsignedContentTag(tag)
		case err != nil:
			return inArtifact(p.Name, err)
		case match != nil:
			shared = append(shared, match)
		case s.tags[tag] == nil:
			p.contentTag = tag
		default:
			p.warn(report.Warningf(report.RuleContentTag, report.Place{},
				"%s holds other content than its name says, so it is neither used nor moved", p.Repository.WithTag(tag).URL()).
				Fix("find out who wrote the tag and delete it; without it the registry may collect this version once the other tags move on"))
		}
	}

	// Of the built manifests, prefer one that names its content tag: it saves later runs a request.
	built := group[max(0, slices.IndexFunc(group, func(p *Plan) bool { return p.Artifact.ContentTag != "" }))].Artifact
	for i, p := range group {
		p.manifest = own[i]
		if at := slices.IndexFunc(shared, func(m *registry.Manifest) bool { return p.mayAdopt(s, m) }); p.manifest == nil && at >= 0 {
			p.manifest = shared[at]
		}
		if p.manifest != nil {
			p.warnOfUnappliedSettings(p.manifest)
		} else {
			p.uploadBuilt(built, cmp.Or(shared...) != nil)
		}
		p.decide(s)
		if err := p.findLost(ctx, s.client); err != nil {
			return inArtifact(p.Name, err)
		}
	}
	return nil
}

// warnOfUnsignedContentTag is for what a failed signing leaves in a registry that serves only signed manifests.
func (p *Plan) warnOfUnsignedContentTag(tag string) {
	p.warn(report.Warningf(report.RuleContentTag, report.Place{},
		"%s holds an unsigned manifest, which the registry does not serve, so the tag is neither used nor moved",
		p.Repository.WithTag(tag).URL()).
		Fix("a run that failed to sign left it; if its manifest is still unsigned after this run, delete that manifest"))
}

// ownManifest returns a manifest with p's content that one of its tags holds, and that its first tag may get, or nil.
func (s *repoState) ownManifest(ctx context.Context, p *Plan) (*registry.Manifest, error) {
	match, err := s.firstMatch(ctx, p.Tags)
	if err != nil || match != nil && (match == s.tags[p.Tags[0]] || p.mayAdopt(s, match)) {
		return match, err
	}
	// A preview may have what the watched tag has, whichever branch that is of.
	for i, tag := range p.UsualTags {
		match, err := s.firstMatch(ctx, []string{tag})
		if err != nil || match != nil && (i == 0 || p.mayAdopt(s, match)) {
			return match, err
		}
	}
	return nil, nil
}

// uploadBuilt plans to publish this run's manifest. isSecond says that another has the same content, and so the content
// tag. This one then gets a tag of the same form that is named after its own digest.
func (p *Plan) uploadBuilt(built *pack.Artifact, isSecond bool) {
	p.upload = artifact.NodeOf(built)
	p.manifest = p.upload.Manifest
	if isSecond && p.Artifact.ContentTag != "" && p.contentTag == "" {
		p.contentTag = ociref.ContentTag(p.manifest.Digest)
	}
}

// applyBaseline drops the tags that p need not write if the baseline holds p's content, as
// for a preview that equals main. No tag is created then. A tag that an earlier push left on
// other content still moves, to the baseline's manifest. If there is none, p's only tag is the baseline.
func (s *repoState) applyBaseline(ctx context.Context, p *Plan) error {
	if p.Baseline == "" {
		return nil
	}
	match, err := s.firstMatch(ctx, []string{p.Baseline})
	if match == nil {
		return err
	}
	var stale []string
	for _, tag := range p.Tags {
		same, err := s.firstMatch(ctx, []string{tag})
		if err != nil {
			return err
		}
		if same == nil && s.digest(tag) != "" {
			stale = append(stale, tag)
		}
	}
	p.Tags, p.UsualTags = stale, []string{p.Baseline}
	if stale == nil {
		p.Tags = p.UsualTags
	}
	return nil
}

func (p *Plan) isAtBaseline() bool { return slices.Equal(p.Tags, []string{p.Baseline}) }

// isUpToDate reports whether all of p's tags hold kept, and kept was uploaded
// under its content tag. That is the common case, and it needs no request for the
// content tag. If the annotation is wrong, that tag stays unwritten, but no tag gets the wrong content.
func (s *repoState) isUpToDate(p *Plan, kept *registry.Manifest) bool {
	return kept != nil && kept.Annotations[pack.ContentTagAnnotation] == p.Artifact.ContentTag &&
		!slices.ContainsFunc(p.Tags, func(tag string) bool { return s.digest(tag) != kept.Digest })
}

// decide derives the tags to move and the status from the chosen manifest.
func (p *Plan) decide(s *repoState) {
	p.Digest, p.inUse, p.seen = p.manifest.Digest, s.inUse, map[string]*registry.Manifest{}
	for i, tag := range p.Tags {
		p.seen[tag] = s.tags[tag]
		if i == 0 {
			p.PreviousDigest = s.digest(tag)
		}
		switch m := s.tags[tag]; {
		case m == nil:
			p.newTags = append(p.newTags, tag)
		case m.Digest != p.Digest:
			p.replace(tag, m)
		}
		switch {
		case s.digest(tag) == p.Digest, slices.Contains(p.Tags[:i], tag):
		case i == 0:
			p.watchedTags = append(p.watchedTags, tag)
		default:
			p.otherTags = append(p.otherTags, tag)
		}
	}
	p.Status = statusOf(p.upload != nil || len(p.attachments) > 0, p.isPending())
}

func (p *Plan) replace(tag string, m *registry.Manifest) {
	if i := slices.IndexFunc(p.Replaced, func(h Held) bool { return h.Digest == m.Digest }); i >= 0 {
		p.Replaced[i].Tags = append(p.Replaced[i].Tags, tag)
	} else {
		p.Replaced = append(p.Replaced, Held{[]string{tag}, m.Digest, m.Annotations})
	}
}

// isPending reports whether the plan has anything left to write.
func (p *Plan) isPending() bool {
	return p.upload != nil || len(p.lost) > 0 || p.needsSigning() || p.contentTag != "" || len(p.entries) > 0 || p.movesTags()
}

func (p *Plan) needsSigning() bool { return p.unsigned || len(p.attachments) > 0 }

func (p *Plan) movesTags() bool { return len(p.otherTags) > 0 || len(p.watchedTags) > 0 }

// warnOfUnappliedSettings names what the user asked of the manifest and the kept
// one lacks. An annotation's value does not count: it often names the pipeline's run.
func (p *Plan) warnOfUnappliedSettings(kept *registry.Manifest) {
	var lacks []string
	if want := p.Artifact.Layer.MediaType; string(kept.Layers[0].MediaType) != want {
		lacks = append(lacks, "the media type "+want)
	}
	for _, key := range slices.Sorted(maps.Keys(p.Artifact.OwnAnnotations)) {
		if _, has := kept.Annotations[key]; !has {
			lacks = append(lacks, fmt.Sprintf("the annotation %q", key))
		}
	}
	if len(lacks) == 0 {
		return
	}
	p.warn(report.Warningf(report.RuleKeptManifest, report.Place{}, "%s has this content already, so its manifest is kept without %s",
		p.Repository.URL(), strings.Join(lacks, " and ")).
		Fix("the next change of content applies the setting; a comment in any file is enough"))
}
