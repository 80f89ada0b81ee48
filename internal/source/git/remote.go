package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/storer"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// remote is a repository on a server. It speaks through a session of its own,
// because go-git's Clone and Fetch take their transport from a global table.
type remote struct {
	spec    config.Source
	env     driver.Env
	address *url.URL // may hold credentials
	name    string   // does not

	session gittransport.UploadPackSession
	secret  string // what the session logs in with, if anything
	offered *packp.AdvRefs

	dir   string // temporary
	store *store
}

// connect asks the server, once, for its references and capabilities.
func (r *remote) connect(ctx context.Context) error {
	if r.offered != nil {
		return nil
	}
	if err := r.startHTTP(); err != nil {
		return err
	}
	offered, err := r.session.AdvertisedReferencesContext(ctx)
	if errors.Is(err, gittransport.ErrEmptyRemoteRepository) {
		offered, err = packp.NewAdvRefs(), nil
	}
	if err != nil {
		return r.failure(err)
	}
	r.offered = offered
	return nil
}

func (r *remote) references(ctx context.Context) (storer.ReferenceStorer, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	refs := memory.ReferenceStorage{}
	add := func(ref *plumbing.Reference) { refs[ref.Name()] = ref }
	for name, hash := range r.offered.References {
		add(plumbing.NewHashReference(plumbing.ReferenceName(name), hash))
	}
	// A HEAD that the server ties to no branch stays a bare commit. go-git's
	// AllReferences would guess a branch, and the revision would name it.
	if head := r.offered.Head; head != nil {
		add(plumbing.NewHashReference(plumbing.HEAD, *head))
	}
	for _, link := range r.offered.Capabilities.Get(capability.SymRef) {
		if target, ok := strings.CutPrefix(link, "HEAD:"); ok && refs[plumbing.ReferenceName(target)] != nil {
			add(plumbing.NewSymbolicReference(plumbing.HEAD, plumbing.ReferenceName(target)))
		}
	}
	return refs, nil
}

func (r *remote) peel(ref *plumbing.Reference) (plumbing.Hash, error) {
	if commit, ok := r.offered.Peeled[ref.Name().String()]; ok {
		return commit, nil
	}
	return ref.Hash(), nil
}

// objects downloads commit alone where the server allows that, and else the
// history of every branch and tag.
func (r *remote) objects(ctx context.Context, commit plumbing.Hash) (*store, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	var err error
	if r.dir, err = os.MkdirTemp("", "fluxpack-git-"); err != nil {
		return nil, fmt.Errorf("making room for the download: %w", err)
	}
	r.store = newStore(r.dir)

	if tip, ok := r.tipAt(commit); ok {
		return r.store, r.download(ctx, 1, tip)
	}
	can := r.offered.Capabilities.Supports
	if can(capability.AllowReachableSHA1InWant) || can(capability.AllowTipSHA1InWant) {
		// Servers refuse an unknown commit in ways that cannot be told from a
		// failure. The history settles which it was.
		if r.download(ctx, 1, commit) == nil {
			return r.store, nil
		}
	}
	var tips []plumbing.Hash
	for name, hash := range r.offered.References {
		if strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix) {
			tips = append(tips, hash)
		}
	}
	if len(tips) == 0 {
		return r.store, nil
	}
	return r.store, r.download(ctx, 0, tips...)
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

func (r *remote) close() error {
	errs := []error{r.store.close()}
	if r.session != nil {
		errs = append(errs, r.session.Close())
	}
	if r.dir != "" {
		errs = append(errs, os.RemoveAll(r.dir))
	}
	return errors.Join(errs...)
}
