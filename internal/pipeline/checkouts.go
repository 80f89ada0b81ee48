package pipeline

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
	"github.com/fluxpack/fluxpack/internal/source/worktree"
)

// checkouts holds the commits that the run's directories were checked out from. Its zero value is ready.
type checkouts struct {
	// watched has the sources that are directories of a checkout, by name.
	watched map[string]watchedSource
	commits memo.Map[string, *git.Checkout]
	edited  memo.Map[string, bool]

	mu   sync.Mutex
	open []*git.Checkout
}

type watchedSource struct {
	*worktree.Watched
	// committed is the source as a clean checkout has it.
	committed *compose.Source
}

// watch returns the files of the source in dir, so that what is read of them can be held against the commit.
// A stream and a base commit are not the files of dir.
func (s *sources) watch(files tree.Reader, dir string, checkout provenance.Info, opts compose.SourceOptions) tree.Reader {
	within, inside := pathFrom(checkout.Root, dir)
	if checkout.Revision == "" || !inside || s.req.Remotes.Base != nil || opts.Name == "" && s.req.Files != nil {
		return files
	}
	w := worktree.Watch(files, within, func() (*git.Checkout, error) { return s.commitOf(checkout) })
	if s.checkouts.watched == nil {
		s.checkouts.watched = map[string]watchedSource{}
	}
	s.checkouts.watched[opts.Name] = watchedSource{w, compose.NewSource(w.Committed(), opts)}
	return w
}

// commitOf opens the commit of a checkout, once.
func (s *sources) commitOf(checkout provenance.Info) (*git.Checkout, error) {
	c := &s.checkouts
	return c.commits.Get(checkout.Root, func() (*git.Checkout, error) {
		_, id, _ := strings.Cut(checkout.Revision, "sha1:")
		commit, err := git.OpenCheckout(checkout.Root, id, s.req.Remotes.Limits)
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.open = append(c.open, commit)
		}
		return commit, err
	})
}

// isEdited reports whether a file in a checkout differs from the commit's. With orNew, one that the commit lacks does.
func (s *sources) isEdited(file string, checkout provenance.Info, orNew bool) bool {
	edited, _ := s.checkouts.edited.Get(file, func() (bool, error) {
		name, inside := pathFrom(checkout.Root, file)
		if checkout.Root == "" || !inside {
			return false, nil
		}
		commit, err := s.commitOf(checkout)
		if err != nil {
			return false, err
		}
		if _, err := commit.Read(name); errors.Is(err, fs.ErrNotExist) {
			return orNew, nil
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return false, err
		}
		holds, err := commit.Holds(name, data)
		return !holds && err == nil, err
	})
	return edited
}

func (c *checkouts) close() error {
	var errs []error
	for _, commit := range c.open {
		errs = append(errs, commit.Close())
	}
	return errors.Join(errs...)
}
