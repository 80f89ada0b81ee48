package git

import (
	"context"
	"errors"
	"net/url"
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
	secret  string   // what the session logs in with, if anything
	notes   []string // how a CI job's token or a credential helper failed, for the error
	offered *packp.AdvRefs

	store store // every pack that is open
}

// referencesOf names a server's list of references in the error of a limit.
func referencesOf(repository string) string { return "the list of references of " + repository }

// connect asks the server, once, for its references and capabilities.
func (r *remote) connect(ctx context.Context) error {
	if r.offered != nil {
		return nil
	}
	offered, err := r.logIn(ctx)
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

func (r *remote) close() error {
	errs := []error{r.store.close()}
	if r.session != nil {
		errs = append(errs, r.session.Close())
	}
	return errors.Join(errs...)
}
