// Package git reads one commit of a Git repository from its objects, with no
// checkout and without running git.
package git

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// repository is what differs between a server and a repository on this host.
type repository interface {
	// references returns HEAD and all below refs/.
	references(ctx context.Context) (storer.ReferenceStorer, error)
	// peel returns what ref, one of references, points at behind any tag objects.
	peel(ref *plumbing.Reference) (plumbing.Hash, error)
	// objects returns a store that holds commit and its files, if the repository does.
	objects(ctx context.Context, commit plumbing.Hash) (*store, error)
	close() error
}

// Driver reads a git source.
type Driver struct {
	spec config.Source
	env  driver.Env
	repo repository
	url  string // "" for a repository on this host
	name string // for messages

	// fetched is the commit that Fetch returned, without its submodules.
	fetched    *reader
	submodules submodules
}

// New returns the driver for spec.Git.
func New(spec config.Source, env driver.Env) (*Driver, error) {
	onDisk := func(dir string) (*Driver, error) {
		if err := checkAccess(spec, "file"); err != nil {
			return nil, err
		}
		return &Driver{spec: spec, env: env, repo: &disk{dir: dir, limits: env.Limits}, name: dir}, nil
	}
	if filepath.IsAbs(spec.Git) {
		return onDisk(spec.Git)
	}
	// None of these errors repeats the address, which may hold a password.
	at := spec.Of("git")
	scheme, _, isURL := strings.Cut(strings.ToLower(spec.Git), "://")
	if isURL && defaultPorts[scheme] == "" && scheme != "file" {
		return nil, report.Errorf(report.RuleSource, at, "only HTTP(S), SSH and local Git repositories are supported").
			Fix("use the repository's https:// address, with auth.passwordEnv if it is private")
	}
	u, err := ParseAddress(spec.Git)
	switch {
	case err != nil, scheme != "file" && u.Hostname() == "", u.RawQuery != "", u.Fragment != "":
		return nil, report.Errorf(report.RuleSource, at, "the Git address is not a URL of a host and a path alone").
			Fix("leave out any query or fragment, and pass a password through auth.passwordEnv")
	case scheme != "file":
		if err := errors.Join(checkSSH(u, at), checkAccess(spec, u.Scheme)); err != nil {
			return nil, err
		}
		name := transport.Redact(spec.Git)
		return &Driver{spec: spec, env: env, repo: &remote{spec: spec, env: env, address: u, name: name}, url: name, name: name}, nil
	case u.Host != "" && u.Host != "localhost":
		return nil, report.Errorf(report.RuleSource, at, "a file:// address cannot name a host").
			Fix("write file:///absolute/path, or a plain path")
	case runtime.GOOS == "windows":
		return onDisk(filepath.FromSlash(strings.TrimPrefix(u.Path, "/")))
	}
	return onDisk(u.Path)
}

// URL implements driver.Driver.
func (d *Driver) URL() string { return d.url }

// Fetch implements driver.Driver.
func (d *Driver) Fetch(ctx context.Context, pin driver.Pin) (tree.Reader, error) {
	files, err := d.files(ctx, pin)
	d.fetched = files
	switch {
	case err != nil:
		return nil, err
	case !d.spec.Submodules:
		return files, nil
	}
	clone, _ := d.repo.(*disk)
	all, err := d.submodules.mount(ctx, module{declared: d, clone: clone}, files)
	if err != nil {
		return nil, report.Locate(err, d.spec.Of("submodules"))
	}
	return all, nil
}

// RemoteBase returns the commit that Fetch returned, as kustomize sees a remote
// base: with its submodules, unless the base's address switches them off. Each is
// fetched, under ctx, when a path in it is first listed or read.
func (d *Driver) RemoteBase(ctx context.Context, withSubmodules bool) tree.Reader {
	if withSubmodules {
		clone, _ := d.repo.(*disk)
		return d.submodules.mountOnDemand(ctx, module{declared: d, clone: clone, onDemand: true}, d.fetched)
	}
	refuse := func(dir string) (tree.Reader, error) {
		return nil, report.Errorf(report.RuleUnsupportedFile, report.Place{}, "%s is a Git submodule, whose files were not fetched", dir).
			Fix("remove submodules=false from the address of the base")
	}
	return &mounted{own: d.fetched, isMounted: d.fetched.isSubmodule, open: refuse}
}

// Close implements driver.Driver.
func (d *Driver) Close() error { return errors.Join(d.submodules.close(), d.repo.close()) }

// unreadable quotes the cause without wrapping it. Otherwise a missing pack file
// would match fs.ErrNotExist, which callers take for a path that the commit lacks.
func unreadable(repository string, cause error) *report.Error {
	if report.IsLimit(cause) {
		return report.Errorf(report.RuleLimit, report.Place{}, "cannot read the repository %s: %w", repository, cause)
	}
	return report.Errorf(report.RuleSource, report.Place{}, "cannot read the repository %s: %s", repository, cause.Error())
}
