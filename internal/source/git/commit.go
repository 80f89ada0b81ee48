package git

import (
	"context"
	"errors"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// commit returns the pinned commit and a store that holds its files.
func (d *Driver) commit(ctx context.Context, pin driver.Pin) (*object.Commit, *store, error) {
	hash, at := plumbing.NewHash(pin.Commit), d.selectorPlace()
	objects, err := d.repo.objects(ctx, hash)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := objects.get(hash)
	switch {
	case errors.Is(err, plumbing.ErrObjectNotFound):
		return nil, nil, report.Errorf(report.RuleSource, at, "%s has no commit %s", d.name, hash).
			Fix("check the hash, and that a branch or tag of that repository leads to it; a force-push or a deleted branch loses commits")
	case err != nil:
		return nil, nil, unreadable(d.name, err)
	case encoded.Type() != plumbing.CommitObject:
		return nil, nil, report.Errorf(report.RuleSource, at, "%s in %s is a %s, not a commit", pin.Revision(), d.name, encoded.Type())
	}
	var commit object.Commit
	if err := commit.Decode(encoded); err != nil {
		return nil, nil, unreadable(d.name, err)
	}
	return &commit, objects, nil
}

// files returns the tree of the pinned commit, without its submodules.
func (d *Driver) files(ctx context.Context, pin driver.Pin) (*reader, error) {
	commit, objects, err := d.commit(ctx, pin)
	if err != nil {
		return nil, err
	}
	read := d.env.Limits.Meter(limit.UnpackedSize, "what is read from it")
	return &reader{
		name: d.name, read: read, objects: objects, root: commit.TreeHash,
		dirs: map[string]*directory{}, trees: map[plumbing.Hash]*directory{},
	}, nil
}
