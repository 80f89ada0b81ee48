package git

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// scpForm captures the user, the host and the path of [USER@]HOST:PATH.
var scpForm = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[0-9a-fA-F:.]+\]|[\w.-]{2,}):([^@:?#][^@?#]*)$`)

var defaultPorts = map[string]string{"http": "80", "https": "443", "ssh": "22"}

// ParseAddress parses a Git address. The scp form gives an ssh URL whose path
// may lack the leading slash, which String would add. The error does not repeat
// the address, which may hold a password.
func ParseAddress(address string) (*url.URL, error) {
	if strings.Contains(address, "://") {
		if u, err := url.Parse(address); err == nil {
			return u, nil
		}
	} else if m := scpForm.FindStringSubmatch(address); m != nil {
		u := &url.URL{Scheme: "ssh", Host: m[2], Path: m[3]}
		if m[1] != "" {
			u.User = url.User(m[1])
		}
		return u, nil
	}
	return nil, errors.New("not a Git address")
}

// SameServer reports whether two addresses agree in scheme, host and port, so
// that a credential for one may go to the other.
func SameServer(a, b *url.URL) bool {
	return a.Hostname() != "" && a.Scheme == b.Scheme && hostPort(a) == hostPort(b)
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// checkAccess refuses the keys of spec that have no effect with that scheme.
func checkAccess(spec config.Source, scheme string) error {
	auth, isSSH, isLocal := spec.Auth, scheme == "ssh", scheme == "file"
	var errs []error
	for _, key := range []struct {
		pos  config.Pos
		name string
		fits bool
	}{
		{auth.Pos, "username", !isLocal},
		{auth.Pos, "passwordEnv", !isLocal},
		{auth.Pos, "sshKeyFile", isSSH},
		{auth.Pos, "sshKeyEnv", isSSH},
		// Submodules may use any scheme, and inherit which servers to trust.
		{auth.Pos, "knownHostsFile", isSSH || spec.Submodules || auth.KnownHostsFile == ""},
		{spec.Pos, "caFile", !isSSH && !isLocal || spec.Submodules},
	} {
		if !key.fits && key.pos.Has(key.name) {
			errs = append(errs, report.Errorf(report.RuleSource, key.pos.Of(key.name),
				"%s does not apply to a repository that is read through %s://", key.name, scheme).
				Fix("remove it, or use another address of the repository"))
		}
	}
	return errors.Join(errs...)
}

// checkSSH refuses an SSH address that cannot mean what it says.
func checkSSH(u *url.URL, at report.Place) error {
	switch _, hasPassword := u.User.Password(); {
	case u.Scheme != "ssh":
		return nil
	case hasPassword:
		return report.Errorf(report.RuleSource, at, "an SSH address cannot hold a password").
			Fix("remove it, and set auth.sshKeyFile or auth.sshKeyEnv")
	case strings.Trim(u.Path, "/") == "", strings.HasPrefix(u.Path, "-"): // the server would take it for an option
		return report.Errorf(report.RuleSource, at, "the SSH address names no repository").
			Fix("write ssh://USER@HOST/PATH or USER@HOST:PATH")
	}
	return nil
}
