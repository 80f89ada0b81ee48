package git

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// driverFor returns the driver for an address in m's .gitmodules. That file may come
// from a server, so it must not name local files or send a credential to another host.
func (m module) driverFor(address string) (*Driver, error) {
	parent := m.declared
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		var ok bool
		if address, ok = joinAddress(m.base(), address); !ok {
			return nil, report.Errorf(report.RuleSource, report.Place{}, "its relative address climbs above the host of %s", parent.name).
				Fix("correct the url in .gitmodules")
		}
	} else {
		address = parent.env.Mirrors.Redirect(address)
	}
	if address == "" {
		return nil, report.Errorf(report.RuleSource, report.Place{}, "the .gitmodules of %s gives it no address", parent.name).
			Fix("add its url there")
	}
	// The CA and the known hosts are not secrets, so a submodule on any host inherits them.
	spec := config.Source{
		Pos: parent.spec.Pos, Name: parent.spec.Name, Git: address, Submodules: true,
		CAFile: parent.spec.CAFile, Auth: config.Auth{KnownHostsFile: parent.spec.Auth.KnownHostsFile},
	}
	child, err := New(spec, parent.env)
	if err != nil {
		return nil, err
	}
	from, isFetched := parent.repo.(*remote)
	switch to, isRemote := child.repo.(*remote); {
	case isFetched && !isRemote:
		return nil, report.Errorf(report.RuleSource, report.Place{},
			"%s gives it an address on this host, which a remote repository may not read", parent.name).
			Fix("write a relative, https:// or SSH url in .gitmodules")
	case isFetched && SameServer(from.address, to.address):
		to.spec.Auth = from.spec.Auth
		to.address.User = cmp.Or(to.address.User, from.address.User)
	}
	return child, nil
}

// base is what relative addresses start from. For a repository on this host it
// is, as in Git, the one that it was cloned from, or else its own directory.
func (m module) base() string {
	local, ok := m.declared.repo.(*disk)
	if !ok {
		return m.declared.spec.Git
	}
	if local.origin != "" && !strings.HasPrefix(local.origin, ".") {
		return local.origin
	}
	dir := filepath.Clean(local.dir)
	if filepath.Base(dir) == ".git" {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, local.origin)
}

// joinAddress resolves relative with base as a directory. It fails for one that
// would leave base's host.
func joinAddress(base, relative string) (string, bool) {
	if filepath.IsAbs(base) {
		return filepath.Join(base, relative), true
	}
	var host, dir string
	if scheme, rest, ok := strings.Cut(base, "://"); ok {
		host, dir, _ = strings.Cut(rest, "/")
		host = scheme + "://" + host + "/"
	} else {
		// The scp form, whose host may be an IPv6 address in brackets.
		start := strings.Index(base, "]:") + 1
		end := start + strings.Index(base[start:], ":") + 1
		if strings.HasPrefix(base[end:], "/") {
			end++
		}
		host, dir = base[:end], base[end:]
	}
	joined := path.Join(strings.TrimLeft(dir, "/"), relative)
	return host + joined, !tree.Escapes(joined)
}
