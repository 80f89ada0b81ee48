package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/source/http"
)

// remotes holds what kustomizations refer to, fetched once per run however many
// artifacts ask at the same time. Its zero value is ready for use.
type remotes struct {
	fetches memo.Map[remoteKey, *remote]

	mu        sync.Mutex
	snapshots []*source.Snapshot
}

// remoteKey has either git, with its ref, or download.
type remoteKey struct{ git, ref, download string }

type remote struct {
	snapshot *source.Snapshot
	files    *compose.Source
}

func (r *remote) pin() compose.Pin {
	return compose.Pin{URL: r.snapshot.URL, Revision: r.snapshot.Revision}
}

func (r *remotes) close() error {
	var errs []error
	for _, snapshot := range r.snapshots {
		errs = append(errs, snapshot.Close())
	}
	return errors.Join(errs...)
}

// fetcher is the compose.Remotes of one call to Compose, whose context it carries.
type fetcher struct {
	ctx context.Context
	*sources
}

func (f fetcher) Repository(base kustomize.RemoteBase, name string, from tree.Origin) (*compose.Source, compose.Pin, error) {
	isLocal := from.Source == "" || f.req.Config.Sources[from.Source].Path != ""
	if base.Host == "" && !isLocal {
		return nil, compose.Pin{}, report.Errorf(report.RuleVendor, report.Place{}, "a fetched kustomization cannot refer to a repository on this host").
			Fix("refer to the repository by its https:// address")
	}
	r, err := f.once(remoteKey{git: base.Clone, ref: base.Ref}, name)
	if err != nil {
		return nil, compose.Pin{}, err
	}
	return r.files, r.pin(), nil
}

func (f fetcher) File(address string) ([]byte, compose.Pin, error) {
	r, err := f.once(remoteKey{download: address}, "")
	if err != nil {
		return nil, compose.Pin{}, err
	}
	data, err := r.snapshot.Files.Read(http.FileName)
	return data, r.pin(), err
}

func (f fetcher) once(key remoteKey, name string) (*remote, error) {
	all := &f.remotes
	return all.fetches.Get(key, func() (*remote, error) {
		spec := config.Source{Git: key.git, AnyRef: key.ref, Download: key.download}
		f.lendAccess(&spec.Git, &spec)
		f.lendAccess(&spec.Download, &spec)
		snapshot, err := source.Open(f.ctx, spec, f.req.Remotes)
		if err != nil {
			return nil, err
		}
		all.mu.Lock()
		defer all.mu.Unlock()
		all.snapshots = append(all.snapshots, snapshot)
		opts := compose.SourceOptions{Name: name, Revision: snapshot.Revision, Limits: f.req.Remotes.Limits}
		return &remote{snapshot, compose.NewSource(snapshot.Files, opts)}, nil
	})
}

// lendAccess gives spec, of which address is a field, the CA, the known hosts and
// the credentials of a Git source with the same scheme, host and port. Among
// several, the one whose path is closest wins. Credentials in the address itself come first.
func (f fetcher) lendAccess(address *string, spec *config.Source) {
	u, err := git.ParseAddress(*address)
	if err != nil || u.Host == "" {
		return
	}
	getenv := f.req.Remotes.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	hasOwn, bestCA, bestHosts, bestAuth := u.User != nil, -1, -1, -1
	var knownHosts string
	for _, name := range slices.Sorted(maps.Keys(f.req.Config.Sources)) {
		lender := f.req.Config.Sources[name]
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
		case shared <= bestAuth || !isAtHand(lender.Auth, getenv):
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

// isAtHand reports whether the run has the secrets that auth names. A source that
// the run does not use may lack them, and the remote may do without.
func isAtHand(auth config.Auth, getenv func(string) string) bool {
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
