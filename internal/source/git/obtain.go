package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// objects looks in the cache before it connects, so that a commit which was
// fetched once needs neither the server nor a credential.
func (r *remote) objects(ctx context.Context, commit plumbing.Hash) (*store, error) {
	key := "git pack " + r.name + " " + commit.String()
	if p, ok := recallPack(r.env.Cache, key, r.env.Limits); ok {
		return r.store.add(p), r.env.Limits.Check(limit.SourceSize, p.size, "the download of "+r.name)
	}
	if r.env.Offline {
		return nil, driver.ErrNotCached
	}
	p, err := r.obtain(ctx, commit)
	if err != nil || p == nil {
		return &store{}, err
	}
	objects := r.store.add(p)
	if p.has(commit) {
		if err := p.keep(ctx, r.env.Cache, key); err != nil && !errors.Is(err, cache.ErrNoRoom) {
			return nil, fmt.Errorf("storing the download: %w", err)
		}
	}
	return objects, nil
}

// obtain downloads commit alone where the server allows that, and else the
// history that may hold it. A repository without history gives nil.
func (r *remote) obtain(ctx context.Context, commit plumbing.Hash) (*pack, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	if tip, ok := r.tipAt(commit); ok {
		return r.download(ctx, 1, tip)
	}
	can := r.offered.Capabilities.Supports
	if can(capability.AllowReachableSHA1InWant) || can(capability.AllowTipSHA1InWant) {
		// A server's refusal of an unknown commit looks like any other failure. So
		// after either, the history is fetched, which shows whether the commit exists.
		p, err := r.download(ctx, 1, commit)
		if !report.IsRemote(err) {
			return p, err
		}
	}
	if tips := r.tips(); len(tips) > 0 {
		return r.download(ctx, 0, tips...)
	}
	return nil, nil
}

// tipAt returns an advertised object that is commit, or a tag of it. Every
// server hands those out.
func (r *remote) tipAt(commit plumbing.Hash) (plumbing.Hash, bool) {
	if head := r.offered.Head; head != nil && *head == commit {
		return commit, true
	}
	for name, hash := range r.offered.References {
		if peeled, ok := r.offered.Peeled[name]; hash == commit || ok && peeled == commit {
			return hash, true
		}
	}
	return plumbing.ZeroHash, false
}

// tips returns HEAD, the branches, the tags and the source's own ref. It leaves
// out other references, of which a forge has one for every pull request.
func (r *remote) tips() []plumbing.Hash {
	var tips []plumbing.Hash
	if head := r.offered.Head; head != nil {
		tips = append(tips, *head)
	}
	selected := []string{r.spec.Ref, r.spec.AnyRef, "refs/" + r.spec.AnyRef}
	for name, hash := range r.offered.References {
		if strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix) || slices.Contains(selected, name) {
			tips = append(tips, hash)
		}
	}
	plumbing.HashesSort(tips)
	return slices.Compact(tips)
}
