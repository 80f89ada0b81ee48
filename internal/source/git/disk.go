package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/gitdir"
)

// disk is a repository on this host. It is read in place, because go-git's file
// transport would run git.
type disk struct {
	dir    string
	limits limit.Limits

	// open sets the rest.
	repo gitdir.Repository
	// origin is the address that it was cloned from. It may hold credentials.
	origin string
	store  *store
}

func (d *disk) references(context.Context) (storer.ReferenceStorer, error) {
	err := d.open()
	return d.repo.References(), err
}

func (d *disk) objects(context.Context, plumbing.Hash) (*store, error) {
	err := d.open()
	return d.store, err
}

func (d *disk) peel(ref *plumbing.Reference) (plumbing.Hash, error) {
	for hash := ref.Hash(); ; {
		encoded, err := d.store.get(hash)
		if err != nil {
			return hash, unreadable(d.dir, err)
		}
		if encoded.Type() != plumbing.TagObject {
			return hash, nil
		}
		var tag object.Tag
		if err := tag.Decode(encoded); err != nil {
			return hash, unreadable(d.dir, err)
		}
		hash = tag.Target
	}
}

func (d *disk) close() error { return d.store.close() }

func (d *disk) open() error {
	if d.store != nil {
		return nil
	}
	repo, err := gitdir.Open(d.dir)
	if err == nil {
		_, err = os.Stat(filepath.Join(repo.Common, "objects"))
	}
	// An unreadable config is no reason to refuse. It can only hide an unsupported
	// format, which then fails with a vaguer error.
	var config gitdir.Config
	if err == nil {
		config, _ = repo.Config()
	}
	var nowhere report.Place
	switch {
	case errors.Is(err, fs.ErrPermission):
		return unreadable(d.dir, err)
	case err != nil:
		return report.Errorf(report.RuleSource, nowhere, "%s is not a Git repository", d.dir).
			Fix("name the top directory of a repository, or use path for a plain directory")
	case config.ObjectFormat != "":
		return report.Errorf(report.RuleSource, nowhere, "%s names its objects by %s, which is not supported", d.dir, config.ObjectFormat).
			Fix("use path to read its checkout")
	case config.RefStorage != "":
		return report.Errorf(report.RuleSource, nowhere,
			"%s keeps its references in the %s format, which is not supported", d.dir, config.RefStorage).
			Fix("use path to read its checkout, or run: git refs migrate --ref-format=files")
	}
	// Git resolves the relative address of a submodule against the last URL.
	if n := len(config.OriginURLs); n > 0 {
		d.origin = config.OriginURLs[n-1]
	}
	d.repo, d.store = repo, newStore(repo, d.limits)
	return nil
}
