package provenance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/fluxpack/fluxpack/internal/source/gitdir"
)

// findCheckout returns the innermost checkout that holds dir, or the zero
// repository. With an error, only its Root is set.
func findCheckout(dir string) (gitdir.Repository, error) {
	for dir = realPath(dir); ; dir = filepath.Dir(dir) {
		repo, err := gitdir.Open(dir)
		switch {
		case repo.Root != "" && err == nil:
			return repo, nil
		case repo.Root != "" && isFile(filepath.Join(dir, ".git")):
			return repo, errors.New("its .git file does not lead to a repository")
		case dir == filepath.Dir(dir):
			return gitdir.Repository{}, nil
		}
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// head returns what is checked out, without its time. The id is empty on a
// branch that has no commit yet. With an error it returns what it did learn.
func head(repo gitdir.Repository) (commit, error) {
	var c commit
	config, configErr := repo.Config()
	// Git fetches from the first of a remote's URLs.
	if len(config.OriginURLs) > 0 {
		c.source = normalizeSource(config.OriginURLs[0])
	}
	if config.RefStorage != "" {
		return c, fmt.Errorf("its refs are stored as %s, which fluxpack does not read", config.RefStorage)
	}
	if config.ObjectFormat != "" {
		return c, fmt.Errorf("its objects are named by %s, which fluxpack does not read", config.ObjectFormat)
	}

	refs := repo.References()
	if _, err := refs.Reference(plumbing.HEAD); err != nil {
		return c, fmt.Errorf("its HEAD cannot be read: %w", err)
	}
	ref, err := storer.ResolveReference(refs, plumbing.HEAD)
	switch {
	case errors.Is(err, plumbing.ErrReferenceNotFound):
		return c, configErr
	case err != nil:
		return c, err
	case ref.Hash().IsZero():
		return c, errors.New("its HEAD names no commit")
	case ref.Name() != plumbing.HEAD:
		c.ref = shortRef(ref.Name().String())
	}
	c.id = ref.Hash().String()
	return c, configErr
}

// commitTime returns the committer's time of the commit id.
func commitTime(repo gitdir.Repository, id string) (time.Time, error) {
	found, err := repo.Commit(plumbing.NewHash(id))
	if err != nil {
		return time.Time{}, fmt.Errorf("reading commit %s: %w", id, err)
	}
	when := found.Committer.When
	if when.Unix() < 0 || when.Unix() > maxEpoch {
		return time.Time{}, fmt.Errorf("commit %s has no valid committer time", id)
	}
	return when.UTC(), nil
}
