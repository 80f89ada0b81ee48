package clean

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Registries have no locks and no conditional delete. So a repository is looked at just before a version is
// deleted and again just after, and the version is put back if a push has taken it up in between.

const (
	// maxSentinels bounds the tags that are read for each step. A repository can have one for each commit.
	maxSentinels = 8
	// mendingTime is how long an interrupted run goes on, to look at what it has just deleted.
	// So Ctrl-C cannot come between a deletion and its undoing.
	mendingTime = 30 * time.Second
)

var errChanged = errors.New("the repository has changed since it was read")

// sentinels returns the tags that are most likely to move: those of the config, and then the shortest.
// A move that is recorded shows in the list of tags anyway.
func (r *repository) sentinels() []string {
	others := slices.DeleteFunc(r.namedTags(), func(tag string) bool { return slices.Contains(r.Watched, tag) })
	slices.SortStableFunc(others, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	tags := slices.DeleteFunc(slices.Concat(r.Watched, others), func(tag string) bool { return r.tags[tag] == nil })
	return tags[:min(len(tags), maxSentinels)]
}

// checkUnchanged returns errChanged if the repository has gained a tag, or if a sentinel or one of the step's own tags has moved.
func (r *runner) checkUnchanged(ctx context.Context, s step) error {
	repo := s.in.Repository
	listed, err := r.list(ctx, repo)
	if err != nil {
		return err
	}
	for tag := range listed {
		if !s.in.listed[tag] {
			return errChanged
		}
	}
	tags := s.in.sentinels()
	if s.tag != "" && !slices.Contains(tags, s.tag) {
		tags = append(tags, s.tag)
	}
	for _, tag := range tags {
		if r.isDone(repo.WithTag(tag)) {
			continue
		}
		if !listed[tag] {
			return errChanged
		}
		digest, err := r.client.Head(ctx, repo.WithTag(tag))
		if err != nil && !errors.Is(err, registry.ErrNotFound) {
			return err
		}
		if digest != s.in.digest(tag) {
			return errChanged
		}
	}
	return nil
}

// deleteVersion returns errChanged if the version is needed after all, and has been put back.
func (r *runner) deleteVersion(ctx context.Context, p *plan, s step) error {
	m, repo := s.version, s.in.Repository
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := memo.Outlasting(ctx, mendingTime)
	defer cancel()
	if err := r.Remover.Manifest(ctx, m.ref(), m.tags); err != nil {
		return err
	}
	r.note(s.in, p.ownRemoval(s)[0])
	err := r.checkUnchanged(ctx, s)
	if err == nil {
		// A push that uploads it anew adds no tag that the reading lacks.
		var back *registry.Manifest
		if back, err = r.readDigest(ctx, s.in, m.Digest); back == nil {
			return err
		}
	} else if !errors.Is(err, errChanged) {
		return err
	}
	fresh, err := r.readTags(ctx, []Target{s.in.Target})
	if err != nil {
		return err
	}
	lost, isWanted := r.claims(s.in, fresh[0], m)
	if !isWanted {
		return nil
	}
	if err := r.restore(ctx, m, lost); err != nil {
		return err
	}
	r.retract(repo, m, lost)
	return errChanged
}

// claims reports whether anything has taken up m between two readings, and returns the tags that it must get back:
// its content tag, and those that moved to it just before it was deleted.
func (r *runner) claims(before, after *repository, m *manifest) (lost []string, isWanted bool) {
	isNewClaim := func(record history.Record) bool {
		return record.Digest == m.Digest && !before.listed[record.Name.String()]
	}
	for _, log := range after.logs {
		isWanted = isWanted || slices.ContainsFunc(log, isNewClaim)
	}
	for _, tag := range before.namedTags() {
		vanished := after.tags[tag] == nil && !r.isDone(before.Repository.WithTag(tag))
		if vanished && (slices.Contains(before.Watched, tag) || slices.ContainsFunc(after.logs[tag], isNewClaim)) {
			lost = append(lost, tag)
		}
	}
	isWanted = isWanted || len(lost) > 0 || after.manifests[m.Digest] != nil
	for _, tag := range m.tags {
		if ociref.IsContentTag(tag) && after.tags[tag] == nil {
			lost = append(lost, tag)
		}
	}
	return lost, isWanted
}

// restore writes a manifest back, under tags. Registries keep its blobs until they collect garbage.
func (r *runner) restore(ctx context.Context, m *manifest, tags []string) error {
	refs := []ociref.Ref{m.ref()}
	for _, tag := range tags {
		refs = append(refs, m.in.Repository.WithTag(tag))
	}
	for _, ref := range refs {
		if err := r.client.PutManifest(ctx, ref, m.MediaType, m.Raw); err != nil {
			return report.Remotef("%s is needed, but is gone and could not be put back: %w", ref.URL(), err).Fix("push it again now")
		}
	}
	// Harbor deletes a signature along with what it signs.
	tag := registry.ReferrersTag(m.Digest) + ".sig"
	signature := m.in.tags[tag]
	if signature == nil {
		return nil
	}
	held, err := r.client.Sidecar(ctx, m.in.Repository, tag)
	if held != nil || err != nil {
		return err
	}
	return r.client.PutManifest(ctx, m.in.Repository.WithTag(tag), signature.MediaType, signature.Raw)
}

// retract takes back the note that a version is gone.
func (r *runner) retract(repo ociref.Repository, m *manifest, tags []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.removals[repo] = slices.DeleteFunc(r.removals[repo], func(removal report.Removal) bool {
		return removal.Kind == report.RemovedVersion && removal.Digest == m.Digest
	})
	delete(r.done, m.ref())
	for _, tag := range tags {
		delete(r.done, repo.WithTag(tag))
	}
}
