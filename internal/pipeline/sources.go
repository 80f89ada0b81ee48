package pipeline

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
)

// sources fetches each source at most once, when it is first needed.
type sources struct {
	req     Request
	outputs []string

	// ready holds the sources that were fetched, and tried those that failed too.
	ready     map[string]*compose.Source
	versions  map[string]compose.Pin
	tried     map[string]bool
	snapshots []*source.Snapshot
	// fetcher downloads what kustomizations refer to, and remotes holds it for all artifacts.
	fetcher *source.Remotes
	remotes *compose.Remotes
	// dirs has the directory of each ready source that is on this machine.
	dirs      map[string]string
	checkouts checkouts
	order     memo.Map[guard.SourceMove, bool]
}

func newSources(req Request, outputs []string) *sources {
	fetcher := source.NewRemotes(req.Config.Sources, req.Remotes)
	return &sources{
		req: req, outputs: outputs, fetcher: fetcher, remotes: compose.NewRemotes(fetcher),
		ready: map[string]*compose.Source{}, versions: map[string]compose.Pin{},
		tried: map[string]bool{}, dirs: map[string]string{},
	}
}

// fetch opens the named sources concurrently. One failure does not cancel the
// others, so that a run reports every unreachable source.
func (s *sources) fetch(ctx context.Context, names []string) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	names = slices.DeleteFunc(names, func(name string) bool { return s.tried[name] })
	named := len(names)
	if slices.Contains(names, "") {
		named-- // The config's directory is not counted as a source to fetch.
	}
	advance := s.req.Progress.Stage("Fetching", named, "source")

	snapshots, errs := make([]*source.Snapshot, len(names)), make([]error, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		s.tried[name] = true
		wg.Go(func() {
			snapshots[i], errs[i] = s.open(ctx, name)
			if name != "" {
				advance()
			}
		})
	}
	wg.Wait()
	for i, name := range names {
		if errs[i] == nil {
			s.add(name, snapshots[i])
		}
	}
	return errors.Join(errs...)
}

func (s *sources) open(ctx context.Context, name string) (*source.Snapshot, error) {
	spec, err := s.req.Config.Source(name)
	if err != nil {
		return nil, report.Locate(err, s.req.Config.Of("artifacts"))
	}
	return source.Open(ctx, spec, s.req.Remotes)
}

func (s *sources) add(name string, snapshot *source.Snapshot) {
	s.snapshots = append(s.snapshots, snapshot)
	files := snapshot.Files
	if name == "" && s.req.Files != nil {
		files = s.req.Files
	}
	pin := compose.Pin{Name: name, URL: snapshot.URL, Revision: snapshot.Revision}
	opts := compose.SourceOptions{Name: name, Revision: snapshot.Revision, Limits: s.req.Remotes.Limits}
	if dir := snapshot.Dir; dir != "" {
		s.dirs[name] = dir
		for _, own := range append([]string{s.req.Config.File}, s.outputs...) {
			path, inside := pathFrom(dir, own)
			if base := s.req.Remotes.Base; !inside && base != nil {
				path, inside = base.PathFrom(dir, own) // The commit may have a lock that is gone since.
			}
			if inside && path != "." {
				opts.Never = append(opts.Never, path)
			}
		}
		opts.Credentials = map[string]string{}
		credentials := s.req.credentialFiles()
		for _, file := range slices.Sorted(maps.Keys(credentials)) {
			if path, inside := pathFrom(dir, file); inside {
				opts.Credentials[path] = credentials[file]
			}
		}
		// CI's variables describe the job's own checkout, and a path source may lie outside it, so Detect sees none
		// of them. A directory that is in no checkout has no URL or revision, which is not an error.
		checkout, _, _ := provenance.Detect(dir, func(string) string { return "" })
		// The ref is left out, since one commit is checked out under many.
		_, commit := flux.SplitRevision(checkout.Revision)
		pin.URL, pin.Revision = checkout.Source, commit
		submodules := &provenance.Submodules{}
		opts.IsSubmodule = func(path string) bool { return submodules.Has(filepath.Join(dir, filepath.FromSlash(path))) }
		opts.NeedsSubmodules = slices.ContainsFunc(s.req.Config.Artifacts, func(t config.Template) bool { return t.Defaults.WrongResultFails })
		if checkout.Root != "" {
			ignored := provenance.GitIgnored(checkout.Root)
			opts.GitIgnored = func(path string, isDir bool) bool {
				return ignored.Match(filepath.Join(dir, filepath.FromSlash(path)), isDir)
			}
			files = s.watch(files, dir, checkout, opts)
		}
	}
	s.ready[name], s.versions[name] = compose.NewSource(files, opts), pin
}

// pathFrom returns the slash path from dir to name, if that exists in or below it.
func pathFrom(dir, name string) (path string, inside bool) {
	if name == "" {
		return "", false
	}
	dir, errDir := filepath.EvalSymlinks(dir)
	name, errAbs := filepath.Abs(name)
	name, errLinks := filepath.EvalSymlinks(name)
	path, errRel := filepath.Rel(dir, name)
	return filepath.ToSlash(path), errors.Join(errDir, errAbs, errLinks, errRel) == nil && filepath.IsLocal(path)
}

// have reports whether all the named sources were fetched.
func (s *sources) have(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return s.ready[name] == nil })
}

func (s *sources) close() error {
	errs := []error{s.fetcher.Close(), s.checkouts.close()}
	for _, snapshot := range s.snapshots {
		errs = append(errs, snapshot.Close())
	}
	return errors.Join(errs...)
}
