package clean

import (
	"context"
	"slices"
	"time"

	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/remove"
	"github.com/fluxpack/fluxpack/internal/report"
)

// carryOut does one step. It returns errChanged, having left everything usable, if the repository is no longer as it was read.
func (r *runner) carryOut(ctx context.Context, p *plan, s step) error {
	attachments, err := r.attachments(ctx, s)
	if err != nil {
		return err
	}
	if err := r.checkUnchanged(ctx, s); err != nil {
		return err
	}
	if s.tag != "" {
		return r.untag(ctx, p, s)
	}
	if err := r.delete(ctx, s.in, s.recordRemovals()); err != nil {
		return err
	}
	if s.version != nil {
		if err := r.deleteVersion(ctx, p, s); err != nil {
			return err
		}
	}
	if s.orphan != "" {
		// The same files give the same digest, so a push may have brought it back and found it signed.
		if m, err := r.readDigest(ctx, s.in, s.orphan); m != nil || err != nil {
			return err
		}
	}
	return r.delete(ctx, s.in, attachments)
}

func (r *runner) delete(ctx context.Context, repo *repository, removals []report.Removal) error {
	for _, removal := range removals {
		if err := r.Remover.Manifest(ctx, repo.Repository.WithDigest(removal.Digest), removal.Tags); err != nil {
			return err
		}
		r.note(repo, removal)
	}
	return nil
}

// untag removes a tag. If the registry takes the manifest along, it puts all back as it was.
func (r *runner) untag(ctx context.Context, p *plan, s step) error {
	repo, m := s.in.Repository, s.in.tags[s.tag]
	if err := r.Remover.Tag(ctx, repo.WithTag(s.tag), m.Digest); err != nil {
		return err
	}
	ctx, cancel := memo.Outlasting(ctx, mendingTime)
	defer cancel()
	left, err := r.readDigest(ctx, s.in, m.Digest)
	if left != nil || err != nil {
		r.note(s.in, p.ownRemoval(s)[0])
		return err
	}
	r.Remover.KeepsTags(repo.Host)
	tags := slices.DeleteFunc(slices.Clone(m.tags), func(tag string) bool { return r.isDone(repo.WithTag(tag)) })
	if err := r.restore(ctx, m, tags); err != nil {
		return err
	}
	return remove.ErrCannotUntag
}

// recordRemovals leaves out a record that someone has given a tag of their own.
func (s step) recordRemovals() (removals []report.Removal) {
	for _, record := range s.records {
		if m := s.in.manifests[record.OwnDigest]; m.isAuxiliary() {
			removals = append(removals, report.Removal{Kind: report.RemovedRecord, Digest: m.Digest, Tags: m.tags})
		}
	}
	return removals
}

// ownRemoval describes the tag or the version of a step, if it has one.
func (p *plan) ownRemoval(s step) []report.Removal {
	if s.tag != "" {
		return []report.Removal{{Kind: report.RemovedTag, Digest: s.in.digest(s.tag), Tags: []string{s.tag}}}
	}
	m := s.version
	if m == nil {
		return nil
	}
	removal := report.Removal{Kind: report.RemovedVersion, Digest: m.Digest, Tags: m.tags, Revision: m.Annotations[oci.RevisionAnnotation]}
	if live, known := p.retained[s.in].lastLive[m.Digest]; known {
		removal.LastLive = live.UTC().Format(time.RFC3339)
	}
	return []report.Removal{removal}
}

// attachments returns those of a step's subject, in the order in which to delete them. The index of referrers is first, since
// registries refuse to delete what an index names. The legacy signature is last, since its tag leads the next run to the rest.
func (r *runner) attachments(ctx context.Context, s step) (removals []report.Removal, _ error) {
	subject, repo := s.subject(), s.in
	if subject == "" {
		return nil, nil
	}
	referrers, err := r.referrers.Get(repo.Repository.WithDigest(subject), func() (digests []string, _ error) {
		listed, err := r.client.Referrers(ctx, repo.Repository, subject)
		for _, d := range listed {
			digests = append(digests, d.Digest.String())
		}
		return digests, err
	})
	index := registry.ReferrersTag(subject)
	digests := slices.Concat([]string{repo.digest(index)}, referrers)
	if m := repo.tags[index]; m != nil {
		for _, child := range m.Children {
			digests = append(digests, child.Digest.String())
		}
	}
	digests = append(digests, repo.digest(index+".att"), repo.digest(index+".sbom"), repo.digest(index+".sig"))

	seen := map[string]bool{"": true}
	for _, digest := range digests {
		removal := report.Removal{Kind: report.RemovedSignature, Digest: digest}
		if m := repo.manifests[digest]; m != nil {
			// It stays if it is also a version, or has a tag that does not belong to this subject.
			isShared := slices.ContainsFunc(m.tags, func(tag string) bool { return subjectOf(tag) != subject })
			seen[digest] = seen[digest] || !m.isAuxiliary() || isShared
			removal.Tags = m.tags
		}
		if !seen[digest] {
			seen[digest], removals = true, append(removals, removal)
		}
	}
	return removals, err
}
