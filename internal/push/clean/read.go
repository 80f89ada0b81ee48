package clean

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/artifact/history"
	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// reader reads repositories again and again. It is safe for concurrent use.
type reader struct {
	client *registry.Client
	mu     sync.Mutex
	// seen has the manifest that each tag held when it was last read.
	seen map[ociref.Ref]*registry.Manifest
	// done has each manifest, by digest, and each tag that this run has deleted.
	done map[ociref.Ref]bool
}

// lookup is a manifest to read. found stays nil if the repository lacks it.
type lookup struct {
	in    *repository
	ref   ociref.Ref
	found *registry.Manifest
}

// readAll reads the targets, and each other repository that something in them pins, since its tags may pin a target's versions.
func (r *reader) readAll(ctx context.Context, targets []Target) (reading, error) {
	var all reading
	asked := map[ociref.Ref]bool{}
	for {
		more, err := r.readTags(ctx, targets)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
		if err := r.readUntagged(ctx, all, asked); err != nil {
			return nil, err
		}
		targets = all.unread()
		if len(targets) == 0 {
			return all, nil
		}
	}
}

// unread returns the repositories that pins name, and that have not been read.
func (all reading) unread() []Target {
	paths, hosts := map[string]bool{}, map[string]bool{}
	for _, repo := range all {
		paths[repo.Repository.Path], hosts[repo.Repository.Host] = true, true
	}
	unread := map[ociref.Repository]Target{}
	for _, repo := range all {
		for _, m := range repo.manifests {
			for _, pin := range m.pins {
				if !hosts[pin.Host] {
					// m was copied from another registry, and what it pins was copied along with it.
					pin.Host = repo.Repository.Host
				}
				if !paths[pin.Path] {
					unread[pin.Repository] = Target{Repository: pin.Repository}
				}
			}
		}
	}
	byName := func(a, b Target) int { return cmp.Compare(a.Repository.String(), b.Repository.String()) }
	return slices.SortedFunc(maps.Values(unread), byName)
}

// readTags reads what each tag of the targets holds.
func (r *reader) readTags(ctx context.Context, targets []Target) (reading, error) {
	repos := make(reading, len(targets))
	for i, t := range targets {
		repos[i] = &repository{
			Target: t, tags: map[string]*manifest{}, manifests: map[string]*manifest{}, logs: map[string][]history.Record{},
		}
	}
	err := batch.Run(ctx, repos, func(repo *repository) string { return repo.Repository.Host }, func(repo *repository) (err error) {
		repo.listed, err = r.list(ctx, repo.Repository)
		return err
	})
	if err != nil {
		return nil, err
	}
	var lookups []*lookup
	for _, repo := range repos {
		// A list can lag behind, so the tags that matter most are read whatever it says.
		tags := slices.AppendSeq(slices.Clone(repo.Watched), maps.Keys(repo.listed))
		slices.Sort(tags)
		for _, tag := range slices.Compact(tags) {
			lookups = append(lookups, &lookup{in: repo, ref: repo.Repository.WithTag(tag)})
		}
	}
	if err := r.fetch(ctx, lookups); err != nil {
		return nil, err
	}
	for _, repo := range repos {
		for _, log := range repo.logs {
			slices.SortStableFunc(log, func(a, b history.Record) int { return cmp.Compare(b.Name.Sequence, a.Name.Sequence) })
		}
	}
	return repos, nil
}

// list returns no tag for a repository that does not exist.
func (r *reader) list(ctx context.Context, repo ociref.Repository) (map[string]bool, error) {
	tags, err := r.client.Tags(ctx, repo)
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return nil, err
	}
	listed := map[string]bool{}
	for _, tag := range tags {
		listed[tag] = true
	}
	return listed, nil
}

// readUntagged reads the manifests that no tag holds, and that a pin, an index, a record or a signature's tag names.
func (r *reader) readUntagged(ctx context.Context, all reading, asked map[ociref.Ref]bool) error {
	for {
		var lookups []*lookup
		want := func(repo *repository, digest string) {
			ref := repo.Repository.WithDigest(digest)
			// Some registries serve a deleted manifest by its digest until they collect garbage.
			if ociref.CheckDigest(digest) == nil && repo.manifests[digest] == nil && !asked[ref] && !r.isDone(ref) {
				asked[ref], lookups = true, append(lookups, &lookup{in: repo, ref: ref})
			}
		}
		homes := all.byPath()
		for _, repo := range all {
			for _, digest := range repo.mentioned() {
				want(repo, digest)
			}
			for _, m := range repo.manifests {
				for _, pin := range m.pins {
					for _, home := range homes[pin.Path] {
						want(home, pin.Digest)
					}
				}
			}
		}
		if len(lookups) == 0 {
			return nil
		}
		if err := r.fetch(ctx, lookups); err != nil {
			return err
		}
	}
}

// fetch reads manifests, and adds them to their repositories.
func (r *reader) fetch(ctx context.Context, lookups []*lookup) error {
	err := batch.Run(ctx, lookups, func(l *lookup) string { return l.ref.Host }, func(l *lookup) (err error) {
		if l.ref.Digest == "" {
			l.found, err = r.readTag(ctx, l.in, l.ref)
		} else {
			l.found, err = r.readDigest(ctx, l.in, l.ref.Digest)
		}
		return err
	})
	errs := []error{err}
	for _, l := range lookups {
		if l.found != nil {
			errs = append(errs, l.in.add(l.ref.Tag, l.found))
		}
	}
	return errors.Join(errs...)
}

// readDigest returns nil for a manifest that the repository lacks.
func (r *reader) readDigest(ctx context.Context, repo *repository, digest string) (*registry.Manifest, error) {
	var known string
	for tag, m := range repo.tags {
		if m.Digest != digest && !r.isDone(m.ref()) && (known == "" || slices.Contains(repo.Watched, tag)) {
			known = m.Digest
		}
	}
	return r.client.Find(ctx, repo.Repository.WithDigest(digest), known)
}

// readTag returns nil for a tag that does not exist. It downloads an internal tag once, and a named one when that has moved.
func (r *reader) readTag(ctx context.Context, repo *repository, ref ociref.Ref) (*registry.Manifest, error) {
	r.mu.Lock()
	m := r.seen[ref]
	r.mu.Unlock()
	if m != nil && !isNamed(ref.Tag) {
		return m, nil
	}
	if m != nil {
		// After a failure, the download says what is wrong.
		if digest, _ := r.client.Head(ctx, ref); digest == m.Digest {
			return m, nil
		}
	}
	m, err := r.client.Sidecar(ctx, ref.Repository, ref.Tag)
	if err == nil && isNamed(ref.Tag) && (m != nil) != repo.listed[ref.Tag] {
		m, err = r.reconcile(ctx, ref)
	}
	r.remember(ref, m)
	return m, err
}

// reconcile reads a tag that the list and the manifest disagree about. Unless it was written or removed between the two, the
// registry does not tell all that it holds.
func (r *reader) reconcile(ctx context.Context, ref ociref.Ref) (*registry.Manifest, error) {
	listed, err := r.list(ctx, ref.Repository)
	if err != nil {
		return nil, err
	}
	m, err := r.client.Sidecar(ctx, ref.Repository, ref.Tag)
	switch {
	case err != nil || (m != nil) == listed[ref.Tag]:
		return m, err
	case m == nil:
		return nil, report.Remotef("registry %s lists %s, but does not give its manifest", ref.Host, ref).
			Fix("run the command again; if it persists, push or delete that tag")
	}
	return nil, report.Remotef("registry %s has %s, but leaves it out of the list of tags", ref.Host, ref).
		Fix("run the command again; if it persists, check that the credentials may list tags")
}

// remember notes what a tag holds, which is nil once it is gone.
func (r *reader) remember(ref ociref.Ref, m *registry.Manifest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[ref] = m
}

func (r *reader) isDone(ref ociref.Ref) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.done[ref]
}
