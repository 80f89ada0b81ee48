package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/memo"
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
	// onDemand puts off fetching each of its submodules until that is read.
	onDemand bool
}

// submodules fetches those of one source, and owns what is open for them.
type submodules struct {
	// mu is held for a fetch on demand, which any goroutine may start.
	mu sync.Mutex
	// seen lets all uses of one commit share a reader. Without it, the work would grow
	// exponentially where each repository names the next one several times.
	seen   map[moduleKey]tree.Reader
	opened []*Driver
}

type moduleKey struct {
	address, commit string
	depth           int
}

// mount returns files, a commit of parent, with its submodules in place.
func (s *submodules) mount(ctx context.Context, parent module, files *reader) (tree.Reader, error) {
	if parent.onDemand {
		return s.mountOnDemand(ctx, parent, files), nil
	}
	links, err := files.gitlinks()
	if err != nil {
		return nil, err
	}
	fetched := map[string]tree.Reader{}
	for _, link := range links {
		if fetched[link.path], err = s.fetch(ctx, parent, link); err != nil {
			return nil, fmt.Errorf("submodule %s: %w", link.path, err)
		}
	}
	return &mounted{
		own:       files,
		isMounted: func(dir string) bool { return fetched[dir] != nil },
		open:      func(dir string) (tree.Reader, error) { return fetched[dir], nil },
	}, nil
}

// mountOnDemand reads nothing yet, not even .gitmodules, so a submodule that is
// private, gone or wrongly declared fails only those who enter it.
func (s *submodules) mountOnDemand(ctx context.Context, parent module, files *reader) tree.Reader {
	var fetched memo.Map[string, tree.Reader]
	fetchAt := func(dir string) (tree.Reader, error) {
		links, err := files.gitlinks()
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(links, func(link gitlink) bool { return link.path == dir })
		if i < 0 {
			return nil, report.Errorf(report.RuleUnsupportedFile, report.Place{}, "the .gitmodules of %s does not list it", files.name).
				Fix("use a version of the base whose .gitmodules gives its path and url")
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.fetch(ctx, parent, links[i])
	}
	open := func(dir string) (tree.Reader, error) {
		sub, err := fetched.Get(dir, func() (tree.Reader, error) { return fetchAt(dir) })
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", dir, err)
		}
		return sub, nil
	}
	return &mounted{own: files, isMounted: files.isSubmodule, open: open}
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

	child := module{declared: declared, depth: parent.depth + 1, onDemand: parent.onDemand}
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
