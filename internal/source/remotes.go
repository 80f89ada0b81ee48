package source

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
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
		r.lendAccess(&spec.Git, &spec)
		r.lendAccess(&spec.Download, &spec)
		snapshot, err := Open(ctx, spec, r.opts)
		if err != nil {
			return nil, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.snapshots = append(r.snapshots, snapshot)
		return snapshot, nil
	})
}

// lendAccess gives spec the CA, the known hosts and the credentials of a configured Git source with the same scheme,
// host and port. Among several, the one whose path is closest wins. Credentials in the remote's own address come first.
// address points at the field of spec that holds that address, to which the user of a source's address may be added.
func (r *Remotes) lendAccess(address *string, spec *config.Source) {
	u, err := git.ParseAddress(*address)
	if err != nil || u.Host == "" {
		return
	}
	getenv := r.opts.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	hasOwn, bestCA, bestHosts, bestAuth := u.User != nil, -1, -1, -1
	var knownHosts string
	for _, name := range slices.Sorted(maps.Keys(r.configured)) {
		lender := r.configured[name]
		theirs, err := git.ParseAddress(lender.Git)
		if err != nil || !git.SameServer(theirs, u) {
			continue
		}
		shared := sharedSegments(theirs.Path, u.Path)
		if lender.CAFile != "" && shared > bestCA {
			spec.CAFile, bestCA = lender.CAFile, shared
		}
		if u.Scheme == "ssh" && lender.Auth.KnownHostsFile != "" && shared > bestHosts {
			knownHosts, bestHosts = lender.Auth.KnownHostsFile, shared
		}
		switch {
		case shared <= bestAuth || !hasSecrets(lender.Auth, getenv):
		case u.Scheme == "ssh":
			if lender.Auth.SSHKeyFile+lender.Auth.SSHKeyEnv+lender.Auth.PasswordEnv != "" {
				spec.Auth, bestAuth = lender.Auth, shared
				spec.Auth.Username = cmp.Or(u.User.Username(), lender.Auth.Username, theirs.User.Username())
			}
		case !hasOwn && (theirs.User != nil || lender.Auth.PasswordEnv != ""):
			u.User = theirs.User
			*address, spec.Auth, bestAuth = u.String(), lender.Auth, shared
		}
	}
	spec.Auth.KnownHostsFile = knownHosts
}

// hasSecrets reports whether the run has the secrets that auth names. A source that
// the run does not use may lack them, and the remote may do without.
func hasSecrets(auth config.Auth, getenv func(string) string) bool {
	if auth.SSHKeyFile != "" {
		if _, err := os.Stat(auth.SSHKeyFile); err != nil {
			return false
		}
	}
	isSet := func(variable string) bool { return variable == "" || getenv(variable) != "" }
	return isSet(auth.PasswordEnv) && isSet(auth.SSHKeyEnv)
}

// sharedSegments counts the leading segments that two repositories' paths have in common.
func sharedSegments(a, b string) int {
	as, bs := strings.Split(strings.TrimPrefix(a, "/"), "/"), strings.Split(strings.TrimPrefix(b, "/"), "/")
	n := 0
	for n < min(len(as), len(bs)) && strings.TrimSuffix(as[n], ".git") == strings.TrimSuffix(bs[n], ".git") {
		n++
	}
	return n
}
