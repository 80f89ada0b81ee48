package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// maxDepth is how deep submodules may nest, as in Flux.
const maxDepth = 10

// module is the source's repository or one of its submodules.
type module struct {
	// declared reads the address that the config or a .gitmodules gives.
	declared *Driver
	// clone is where the commit was read on this host; nil if it was fetched.
	clone *disk
	depth int
}

// submodules fetches those of one source, and owns what is open for them.
type submodules struct {
	// seen lets all uses of one commit share a reader. Without it, the work would grow
	// exponentially where each repository names the next one several times.
	seen   map[moduleKey]tree.Reader
	opened []*Driver
}

type moduleKey struct {
	address, commit string
	depth           int
}

// mount returns files, a commit of parent, with all its submodules in place.
// They are fetched now, since a Reader does not use the network.
func (s *submodules) mount(ctx context.Context, parent module, files *reader) (tree.Reader, error) {
	links, err := files.gitlinks()
	if err != nil {
		return nil, err
	}
	all := &mounted{own: files, mounts: map[string]tree.Reader{}}
	for _, link := range links {
		if all.mounts[link.path], err = s.fetch(ctx, parent, link); err != nil {
			return nil, fmt.Errorf("submodule %s: %w", link.path, err)
		}
	}
	return all, nil
}

func (s *submodules) fetch(ctx context.Context, parent module, link gitlink) (tree.Reader, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if parent.depth == maxDepth {
		return nil, report.Errorf(report.RuleSource, report.Place{}, "submodules nest more than %d deep", maxDepth).
			Fix("declare the inner repositories as sources of their own")
	}
	declared, err := parent.driverFor(link.url)
	if err != nil {
		return nil, err
	}
	pin := driver.Pin{Commit: link.commit.String()}
	key := moduleKey{declared.name, pin.Commit, parent.depth}
	if known, ok := s.seen[key]; ok {
		return known, nil
	}

	child := module{declared: declared, depth: parent.depth + 1}
	from, files := s.cloned(ctx, parent, link)
	if files == nil {
		from = declared
		s.opened = append(s.opened, from)
		files, err = from.files(ctx, pin)
	}
	if errors.Is(err, driver.ErrNotCached) {
		// The caller would take the bare ErrNotCached to be about the source's own commit.
		return nil, driver.NotCached(from.name, pin.Revision())
	} else if err != nil {
		return nil, err
	}
	child.clone, _ = from.repo.(*disk)
	all, err := s.mount(ctx, child, files)
	if err == nil {
		if s.seen == nil {
			s.seen = map[moduleKey]tree.Reader{}
		}
		s.seen[key] = all
	}
	return all, err
}

// cloned reads link from the clone that git submodule made for a repository on
// this host. It returns nil if there is none that has the commit.
func (s *submodules) cloned(ctx context.Context, parent module, link gitlink) (*Driver, *reader) {
	if parent.clone == nil {
		return nil, nil
	}
	for _, dir := range [][2]string{
		{filepath.Join(parent.clone.repo.Private, "modules"), link.name},
		{filepath.Join(parent.clone.repo.Common, "modules"), link.name},
		{parent.clone.dir, link.path + "/.git"},
	} {
		if !filepath.IsLocal(dir[1]) {
			continue
		}
		at := filepath.Join(dir[0], dir[1])
		d := &Driver{env: parent.declared.env, repo: &disk{dir: at, limits: parent.clone.limits}, name: at}
		s.opened = append(s.opened, d)
		if files, err := d.files(ctx, driver.Pin{Commit: link.commit.String()}); err == nil {
			return d, files
		}
	}
	return nil, nil
}

func (s *submodules) close() error {
	var errs []error
	for _, d := range s.opened {
		errs = append(errs, d.Close())
	}
	s.opened = nil
	return errors.Join(errs...)
}
