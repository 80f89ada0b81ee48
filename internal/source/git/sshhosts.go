package git

import (
	"bytes"
	"cmp"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// knownHosts decides whether a server is the one that an address means. Nothing turns it off.
type knownHosts struct {
	db    *knownhosts.HostKeyDB
	files []string
	at    report.Place
}

// loadKnownHosts reads knownHostsFile, or else the files in SSH_KNOWN_HOSTS, or
// else those of the user and the system. A file that is named must exist.
func loadKnownHosts(spec config.Source, env driver.Env) (*knownHosts, error) {
	k := &knownHosts{at: spec.Of("git")}
	switch list := env.Getenv("SSH_KNOWN_HOSTS"); {
	case spec.Auth.KnownHostsFile != "":
		k.files, k.at = []string{spec.Auth.KnownHostsFile}, spec.Auth.Of("knownHostsFile")
	case list != "":
		k.files = filepath.SplitList(list)
	default:
		k.files = usualKnownHosts(env)
	}
	var err error
	if k.db, err = knownhosts.NewDB(k.files...); err != nil {
		if err := k.misencoded(); err != nil {
			return nil, err
		}
		return nil, report.Errorf(report.RuleCredentials, k.at, "cannot read the known hosts: %w", err).
			Fix("auth.knownHostsFile and SSH_KNOWN_HOSTS take the path of a file in the form of ~/.ssh/known_hosts")
	}
	return k, nil
}

// misencoded explains a failure by a file that PowerShell or Notepad saved.
// OpenSSH misreads those too, so the file is to be mended, not converted.
func (k *knownHosts) misencoded() error {
	for _, file := range k.files {
		if data, _ := os.ReadFile(file); textfile.IsUTF16(data) || bytes.HasPrefix(data, []byte("\ufeff")) {
			return report.Errorf(report.RuleCredentials, k.at, "cannot read the known hosts: %s is UTF-16, or starts with a byte order mark", file).
				Fix("save it as UTF-8 without one")
		}
	}
	return nil
}

func usualKnownHosts(env driver.Env) []string {
	files := []string{"/etc/ssh/ssh_known_hosts"}
	if runtime.GOOS == "windows" {
		files = []string{filepath.Join(cmp.Or(env.Getenv("ProgramData"), `C:\ProgramData`), "ssh", "ssh_known_hosts")}
	}
	if dir := sshDir(env); dir != "" {
		files = slices.Insert(files, 0, filepath.Join(dir, "known_hosts"))
	}
	return slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
}

// algorithms puts the kinds of key that are known for host first, so that a
// server with several shows one that can be verified. The others follow, so that
// a server with none of them is reported for its key.
func (k *knownHosts) algorithms(host string) []string {
	all := k.db.HostKeyAlgorithms(host)
	for _, algorithm := range ssh.SupportedAlgorithms().HostKeys {
		if !slices.Contains(all, algorithm) {
			all = append(all, algorithm)
		}
	}
	return all
}

// verify is an ssh.HostKeyCallback.
func (k *knownHosts) verify(host string, remote net.Addr, key ssh.PublicKey) error {
	err := k.db.HostKeyCallback()(host, remote, key)
	if err == nil {
		return nil
	}
	name, shown := knownhosts.Normalize(host), key.Type()+" "+ssh.FingerprintSHA256(key)
	if revoked, ok := errors.AsType[*xknownhosts.RevokedError](err); ok {
		return report.Errorf(report.RuleCredentials, k.at, "the host key of %s, %s, is revoked in %s", name, shown, revoked.Revoked.Filename).
			Fix("ask the server's operator for its new key")
	}
	searched := cmp.Or(strings.Join(k.files, " or "), "any known_hosts file")
	if len(k.db.HostKeys(host)) > 0 {
		return report.Errorf(report.RuleCredentials, k.at,
			"the host key of %s has changed: it shows %s, which does not match its entry in %s", name, shown, searched).
			Fix("someone may be intercepting the connection; replace the entry only if the server's operator confirms this fingerprint")
	}
	if err := k.misencoded(); err != nil {
		return err
	}
	hostname, port, _ := net.SplitHostPort(host)
	return report.Errorf(report.RuleCredentials, k.at,
		"the host key of %s is unknown: it shows %s, and has no entry in %s", name, shown, searched).
		Fix("compare the output of `ssh-keyscan -p %s %s` with the keys that the server's operator publishes, save it, "+
			"and set auth.knownHostsFile", port, hostname)
}
