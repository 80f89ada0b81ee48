package source

import (
	"context"
	"errors"
	"sync"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/source/http"
)

// Remotes fetches the repositories and files that kustomizations refer to. It is safe for concurrent use, and fetches
// each once, however many artifacts ask.
type Remotes struct {
	configured map[string]config.Source
	opts       Options
	fetches    memo.Map[remoteKey, *Snapshot]

	mu        sync.Mutex
	snapshots []*Snapshot
}

// remoteKey has either git, with its ref, or download.
type remoteKey struct{ git, ref, download string }

// NewRemotes fetches nothing until it is asked. A remote uses the credentials of a configured source on its server.
func NewRemotes(configured map[string]config.Source, opts Options) *Remotes {
	return &Remotes{configured: configured, opts: opts}
}

// Repository returns the files of the repository of base, with the URL and Revision of their Snapshot. Unlike the Snapshot's
// own Files they may use the network: a submodule is fetched, under ctx, when a path in it is first read.
func (r *Remotes) Repository(ctx context.Context, base kustomize.RemoteBase) (files tree.Reader, url, revision string, err error) {
	snapshot, err := r.open(ctx, remoteKey{git: base.Clone, ref: base.Ref})
	if err != nil {
		return nil, "", "", err
	}
	files = snapshot.driver.(*git.Driver).RemoteBase(ctx, !base.NoSubmodules)
	return files, snapshot.URL, snapshot.Revision, nil
}

// File returns the bytes at an HTTP(S) URL, with the URL and Revision of their Snapshot.
func (r *Remotes) File(ctx context.Context, address string) (data []byte, url, revision string, err error) {
	snapshot, err := r.open(ctx, remoteKey{download: address})
	if err != nil {
		return nil, "", "", err
	}
	data, err = snapshot.Files.Read(http.FileName)
	return data, snapshot.URL, snapshot.Revision, err
}

// IsLocal reports whether the named source is a directory of this host. The name "" is the config's own directory.
func (r *Remotes) IsLocal(source string) bool { return source == "" || r.configured[source].Path != "" }

// Close releases all that was fetched. No other call may be under way.
func (r *Remotes) Close() error {
	var errs []error
	for _, snapshot := range r.snapshots {
		errs = append(errs, snapshot.Close())
	}
	return errors.Join(errs...)
}

func (r *Remotes) open(ctx context.Context, key remoteKey) (*Snapshot, error) {
	return r.fetches.Get(key, func() (*Snapshot, error) {
		spec := config.Source{Git: key.git, AnyRef: key.ref, Download: key.download}
		from := spec
		from.Git, from.Download = r.opts.Mirrors.Redirect(spec.Git), r.opts.Mirrors.Redirect(spec.Download)
		l := newLenders(r.configured, r.opts.Getenv)
		l.withHTTP = from.Download != spec.Download
		snapshot, err := openFrom(ctx, spec, l.lend(from), r.opts)
		if err != nil {
			return nil, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.snapshots = append(r.snapshots, snapshot)
		return snapshot, nil
	})
}
